"""How transformers and timm name their weights, and where each goes in our networks."""

import re
from typing import NamedTuple

# The last part of a name. What a "weight" becomes depends on its layer.
LEAVES = {"gamma": "weight", "beta": "bias", "running_mean": "mean", "running_var": "var"}


class Layout(NamedTuple):
    prefix: str  # Models with a head put this before the names of their encoder.
    layers: dict[str, str]  # From a pattern of their names to a template of our paths.
    dropped: tuple[str, ...]  # Pre-training heads, and buffers that hold nothing learnt.
    unused_positions: int = 0  # Rows of the position table before that of the first token.

    def drops(self, name: str) -> bool:
        return any(re.fullmatch(f"(?:{self.prefix})?{pattern}", name) for pattern in self.dropped)

    def path(self, name: str) -> str | None:
        """Our path for a tensor, still ending in "weight" for a kernel, scale or embedding."""
        for pattern, template in self.layers.items():
            if match := re.fullmatch(rf"(?:{self.prefix})?{pattern}(\.(?P<leaf>\w+))?", name):
                layer, leaf = match.expand(template), match["leaf"]
                return f"{layer}/{LEAVES.get(leaf, leaf)}" if leaf else layer
        return None


_BLOCK = r"encoder\.layer\.(\d+)\."
_ENCODER = {
    _BLOCK + r"attention\.(?:self|attention)\.(query|key|value)": r"blocks/\1/attention/\2",
    _BLOCK + r"attention\.output\.dense": r"blocks/\1/attention/output",
    _BLOCK + r"intermediate\.dense": r"blocks/\1/feed_forward/hidden",
    _BLOCK + r"output\.dense": r"blocks/\1/feed_forward/output",
    "classifier": "head",
}

BERT = Layout(
    prefix=r"bert\.|roberta\.",
    layers={
        **_ENCODER,
        r"embeddings\.word_embeddings": "embeddings/tokens",
        r"embeddings\.position_embeddings": "embeddings/positions",
        r"embeddings\.token_type_embeddings": "embeddings/segments",
        r"embeddings\.LayerNorm": "embeddings/norm",
        _BLOCK + r"attention\.output\.LayerNorm": r"blocks/\1/attention_norm",
        _BLOCK + r"output\.LayerNorm": r"blocks/\1/feed_forward_norm",
        r"pooler\.dense": "pooler",
        # RoBERTa's classifier is a pooler and a head in one.
        r"classifier\.dense": "pooler",
        r"classifier\.out_proj": "head",
    },
    dropped=(
        r"cls\.(predictions|seq_relationship)\..+",
        r"lm_head\..+",
        r"embeddings\.(position|token_type)_ids",
    ),
)

VIT = Layout(
    prefix=r"vit\.",
    layers={
        **_ENCODER,
        r"embeddings\.patch_embeddings\.projection": "embeddings/patches",
        r"embeddings\.cls_token": "embeddings/class_token",
        r"embeddings\.position_embeddings": "embeddings/positions",
        _BLOCK + "layernorm_before": r"blocks/\1/attention_norm",
        _BLOCK + "layernorm_after": r"blocks/\1/feed_forward_norm",
        "layernorm": "norm",
    },
    dropped=(r"pooler\.dense\..+", r"embeddings\.mask_token", r"decoder\.0\..+"),
)

DINO = Layout(
    prefix=r"dinov2\.",
    layers={
        **VIT.layers,
        _BLOCK + "norm1": r"blocks/\1/attention_norm",
        _BLOCK + "norm2": r"blocks/\1/feed_forward_norm",
        _BLOCK + r"mlp\.fc1": r"blocks/\1/feed_forward/hidden",
        _BLOCK + r"mlp\.fc2": r"blocks/\1/feed_forward/output",
        _BLOCK + r"layer_scale1\.lambda1": r"blocks/\1/attention_gain",
        _BLOCK + r"layer_scale2\.lambda1": r"blocks/\1/feed_forward_gain",
    },
    dropped=(r"embeddings\.mask_token",),
)

_COUNTERS = (r".+\.num_batches_tracked",)
_RESIDUAL = r"encoder\.stages\.(\d+)\.layers\.(\d+)\."

TRANSFORMERS_RESNET = Layout(
    prefix=r"resnet\.",
    layers={
        r"embedder\.embedder\.(conv|norm)[a-z]+": r"stem/\1",
        _RESIDUAL + r"layer\.(\d)\.(conv|norm)[a-z]+": r"stages/\1/blocks/\2/layers/\3/\4",
        _RESIDUAL + r"shortcut\.(conv|norm)[a-z]+": r"stages/\1/blocks/\2/shortcut/\3",
        r"classifier\.1": "head",
    },
    dropped=_COUNTERS,
)

# timm counts its stages and layers from 1.
TIMM_RESNET = Layout(
    prefix="",
    layers={
        "conv1": "stem/conv",
        "bn1": "stem/norm",
        **{
            rf"layer{stage + 1}\.(\d+)\.{theirs}": rf"stages/{stage}/blocks/\1/{ours}"
            for stage in range(4)
            for theirs, ours in [
                *((f"conv{index + 1}", f"layers/{index}/conv") for index in range(3)),
                *((f"bn{index + 1}", f"layers/{index}/norm") for index in range(3)),
                (r"downsample\.0", "shortcut/conv"),
                (r"downsample\.1", "shortcut/norm"),
            ]
        },
        "fc": "head",
    },
    dropped=_COUNTERS,
)
