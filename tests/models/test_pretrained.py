import json
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from adareg.errors import DataWarning, InputError
from adareg.models.pretrained import load_pretrained
from tests.checkpoints import VOCABULARY, tiny_bert, tiny_resnet

QUERY = "encoder.layer.0.attention.self.query.weight"


@pytest.fixture
def tokenizers():
    return pytest.importorskip("tokenizers")


@pytest.fixture
def bert(tmp_path, tokenizers):
    return tiny_bert(tmp_path)


def load(folder, num_outputs=2, **options):
    return load_pretrained(str(folder), num_outputs, **options)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_tensors(folder, changes):
    tensors = load_file(folder / "model.safetensors") | changes
    save_file({k: x for k, x in tensors.items() if x is not None}, folder / "model.safetensors")


def layers(pretrained):
    return {path.split("/")[0] for path in pretrained.weights}


def test_the_head_is_kept_only_on_request(bert):
    edit_tensors(bert, {"classifier.weight": np.ones((5, 16)), "classifier.bias": np.ones(5)})
    assert layers(load(bert, 5)) == {"embeddings", "blocks", "pooler"}
    assert layers(load(bert, 0)) == {"embeddings", "blocks"}
    own = load(bert, None)
    assert (own.config.num_outputs, own.weights["head/kernel"].shape) == (5, (16, 5))


def test_a_missing_pooler_starts_fresh(bert):
    edit_tensors(bert, {"pooler.dense.weight": None, "pooler.dense.bias": None})
    pretrained = load(bert)
    assert (pretrained.config.pooling, layers(pretrained)) == ("cls", {"embeddings", "blocks"})


def test_sentence_encoders_pool_by_the_mean_unless_they_classify(bert):
    (bert / "modules.json").write_text("[]")
    pretrained = load(bert)
    assert (pretrained.config.pooling, layers(pretrained)) == ("mean", {"embeddings", "blocks"})
    edit_tensors(bert, {"classifier.weight": np.ones((1, 16)), "classifier.bias": np.ones(1)})
    assert load(bert, None).config.pooling == "cls"


def with_modules(folder, **settings):
    listed = [{"path": "", "type": "sentence_transformers.models.Transformer"}]
    for index, (kind, own) in enumerate(settings.items(), 1):
        listed.append({"path": f"{index}_{kind}", "type": f"sentence_transformers.models.{kind}"})
        if own is not None:
            (folder / listed[-1]["path"]).mkdir()
            (folder / listed[-1]["path"] / "config.json").write_text(json.dumps(own))
    (folder / "modules.json").write_text(json.dumps(listed))
    return folder


def test_the_older_switches_of_pooling(bert):
    switches = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True}
    with_modules(bert, Pooling=switches | {"pooling_mode_max_tokens": False}, Normalize=None)
    config = load(bert, 0).config
    assert (config.pools, config.normalises, config.feature_width) == (("cls", "mean"), True, 32)


def test_a_copy_without_its_pooling_folder_says_so(bert):
    with pytest.warns(DataWarning, match="1_Pooling/config.json is missing.*by the mean"):
        assert load(with_modules(bert, Pooling=None)).config.pools == ("mean",)


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ({"Pooling": {"pooling_mode": "median"}}, "pooling_mode is 'median'"),
        ({"Pooling": {}, "LayerNorm": {}}, "modules Transformer, Pooling, LayerNorm"),
        ({"Pooling": {}, "Normalize": {}, "Dense": {}}, "in that order"),
        (
            {"Pooling": {}, "Dense": {"out_features": 2, "activation_function": "my.Tanh"}},
            "my.Tanh",
        ),
        ({"Pooling": {}, "Dense": {"out_features": 2, "use_residual": True}}, "use_residual"),
        ({"Pooling": {}, "Dense": {"out_features": 2}}, "2_Dense has no model.safetensors"),
    ],
)
def test_modules_that_cannot_be_honoured_are_named(bert, modules, message):
    with pytest.raises(InputError, match=message):
        load(with_modules(bert, **modules))


def test_a_sentence_encoder_may_ask_for_lower_case(bert, tokenizers):
    edit_json(bert / "tokenizer.json", normalizer=None)
    (bert / "sentence_bert_config.json").write_text('{"do_lower_case": true}')
    assert tokenizers.Tokenizer.from_str(load(bert).tokenizer).encode("GOOD").tokens[1] == "good"


def test_older_names_of_layer_norms(bert):
    scale, bias = np.arange(16.0), -np.arange(16.0)
    old = {"weight": None, "bias": None, "gamma": scale, "beta": bias}
    edit_tensors(bert, {f"embeddings.LayerNorm.{leaf}": x for leaf, x in old.items()})
    weights = load(bert).weights
    np.testing.assert_array_equal(weights["embeddings/norm/scale"], scale)
    np.testing.assert_array_equal(weights["embeddings/norm/bias"], bias)


@pytest.mark.parametrize(("own", "used"), [(0.0, 0.1), (0.3, 0.3)])
def test_there_is_always_dropout(bert, own, used):
    edit_json(bert / "config.json", hidden_dropout_prob=own)
    assert load(bert).config.dropout == used


def test_the_tokenizer_neither_pads_nor_truncates(bert, tokenizers):
    saved = tokenizers.Tokenizer.from_file(str(bert / "tokenizer.json"))
    saved.enable_truncation(3)
    saved.enable_padding(length=20)
    saved.save(str(bert / "tokenizer.json"))
    encoding = tokenizers.Tokenizer.from_str(load(bert).tokenizer).encode("Good films")
    assert encoding.tokens == ["[CLS]", "good", "film", "##s", "[SEP]"]


def test_a_tokenizer_from_word_pieces(bert, tokenizers):
    (bert / "tokenizer.json").unlink()
    (bert / "vocab.txt").write_text("\n".join(VOCABULARY))
    (bert / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    encoding = tokenizers.Tokenizer.from_str(load(bert).tokenizer).encode("Good films", "bad")
    assert encoding.tokens == ["[CLS]", "[UNK]", "film", "##s", "[SEP]", "bad", "[SEP]"]
    assert encoding.type_ids == [0, 0, 0, 0, 0, 1, 1]


def test_a_tokenizer_from_byte_pairs(bert, tokenizers):
    (bert / "tokenizer.json").unlink()
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "a", "b", "Ġ", "ab"]
    (bert / "vocab.json").write_text(json.dumps({piece: i for i, piece in enumerate(pieces)}))
    (bert / "merges.txt").write_text("#version: 0.2\na b\n")
    encoding = tokenizers.Tokenizer.from_str(load(bert).tokenizer).encode("ab a", "b")
    assert encoding.tokens == ["<s>", "ab", "Ġ", "a", "</s>", "</s>", "b", "</s>"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"adapter.weight": np.ones(1)}, "unknown kind: adapter.weight"),
        ({QUERY.replace("0", "2"): np.ones(1)}, "no place for: blocks/2/attention/query"),
        ({f"bert.{QUERY}": np.ones((16, 16))}, "two weights for one place"),
        ({QUERY: None}, "lacks weights: blocks/0/attention/query"),
        ({"pooler.dense.bias": None}, "lacks weights: pooler/bias"),
        ({QUERY: np.ones((16, 8))}, r"query/kernel is \(8, 16\) and not \(16, 16\)"),
        ({QUERY: np.ones((16, 16), np.int8)}, "quantised"),
    ],
)
def test_every_weight_is_accounted_for(bert, changes, message):
    edit_tensors(bert, changes)
    with pytest.raises(InputError, match=message):
        load(bert)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "gpt2"}, "type 'gpt2'. Choose a BERT"),
        ({"model_type": None}, "no model_type"),
        ({"hidden_act": "relu"}, "hidden_act is 'relu', and must be 'gelu'"),
        ({"position_embedding_type": "relative_key"}, "must be 'absolute'"),
        ({"is_decoder": True}, "is_decoder"),
        ({"hidden_size": "16"}, "hidden_size is '16'"),
        ({"vocab_size": None}, "vocab_size is missing"),
        ({"vocab_size": 5}, "embeddings for 5"),
        ({"hidden_dropout_prob": 10}, "from 0 to below 1"),
    ],
)
def test_configs_that_cannot_be_used(bert, changes, message):
    edit_json(bert / "config.json", **changes)
    with pytest.raises(InputError, match=message):
        load(bert)


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_damaged_and_missing_files(bert, file):
    (bert / file).write_bytes((bert / file).read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{file} is missing or damaged"):
        load(bert)
    (bert / file).unlink()
    with pytest.raises(InputError, match=f"has no {file}"):
        load(bert)


def test_pickles_are_not_read(bert):
    (bert / "model.safetensors").rename(bert / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"never read.*save_pretrained"):
        load(bert)


def test_arguments_that_do_not_apply(bert):
    with pytest.raises(InputError, match="no image size"):
        load(bert, image_size=32)
    with pytest.raises(InputError, match="not a folder"):
        load(bert / "model.safetensors")


def test_only_names_and_text_need_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    resnet = load(tiny_resnet(tmp_path / "resnet"))
    assert (resnet.config.image_size, resnet.tokenizer) == (16, None)
    for model in ("minilm", tiny_bert(tmp_path / "bert")):
        with pytest.raises(InputError, match=r"pip install 'adareg\[pretrained\]'"):
            load(model)


class EmptyHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404)
        self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A local hub that has no models, and an empty cache."""
    library = pytest.importorskip("huggingface_hub")
    with HTTPServer(("127.0.0.1", 0), EmptyHub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}"
        download = partial(library.snapshot_download, endpoint=address, cache_dir=tmp_path)
        monkeypatch.setattr(library, "snapshot_download", download)
        yield library
        server.shutdown()


@pytest.mark.parametrize("name", ["owner/absent", "not a name"])
def test_an_unknown_name(hub, name):
    with pytest.raises(InputError, match=r"neither a folder nor.*minilm"):
        load(name)


def test_offline_only_the_cache_serves(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="not in the cache"):
        load("owner/model")
    cached, commit = tmp_path / "models--owner--model", "a" * 40
    tiny_resnet(cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(commit)
    assert load("owner/model").config.widths == (8, 16)
