"""Reads a checkpoint's tokenizer, or builds it from the older vocabulary files."""

from pathlib import Path
from typing import Any

from adareg.errors import InputError
from adareg.models.pretrained.hub import damaged, import_extra, read_json


def read_tokenizer(folder: Path, vocabulary_size: int) -> str:
    """The text of a tokenizer.json that neither pads nor truncates."""
    builders = {"tokenizer.json": _saved, "vocab.txt": _word_piece, "vocab.json": _byte_pairs}
    path = next((folder / name for name in builders if (folder / name).exists()), None)
    if path is None:
        raise InputError(
            f"{folder} has no tokenizer.json, vocab.txt, or vocab.json with merges.txt. "
            "Save the tokenizer there with its `save_pretrained`."
        )
    library = import_extra("tokenizers")
    options = read_json(folder / "tokenizer_config.json")
    try:
        tokenizer = builders[path.name](library, path, options)
    except Exception as error:  # The library raises nothing narrower.
        raise damaged(path, error) from error
    needed = max(tokenizer.get_vocab().values(), default=0) + 1
    if needed > vocabulary_size:
        raise InputError(
            f"{path} has {needed} tokens, but the model has embeddings for {vocabulary_size}. "
            "Use the tokenizer that it was trained with."
        )
    if read_json(folder / "sentence_bert_config.json").get("do_lower_case"):
        steps = filter(None, [library.normalizers.Lowercase(), tokenizer.normalizer])
        tokenizer.normalizer = library.normalizers.Sequence(list(steps))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer.to_str()


def _saved(library: Any, path: Path, options: dict[str, Any]) -> Any:
    return library.Tokenizer.from_file(str(path))


def _word_piece(library: Any, path: Path, options: dict[str, Any]) -> Any:
    return library.BertWordPieceTokenizer(
        str(path),
        lowercase=options.get("do_lower_case", True),
        strip_accents=options.get("strip_accents"),
        handle_chinese_chars=options.get("tokenize_chinese_chars", True),
    )


def _byte_pairs(library: Any, path: Path, options: dict[str, Any]) -> Any:
    spaced = options.get("add_prefix_space", False)
    tokenizer = library.ByteLevelBPETokenizer(str(path), str(path.with_name("merges.txt")), spaced)
    tokenizer.add_special_tokens(["<s>", "</s>", "<pad>", "<unk>"])
    end, start = ((token, tokenizer.token_to_id(token)) for token in ("</s>", "<s>"))
    tokenizer.post_processor = library.processors.RobertaProcessing(end, start, True, spaced)
    return tokenizer
