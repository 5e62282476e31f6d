"""Turns the config.json of transformers and timm into the config of a network."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from adareg.errors import InputError
from adareg.models.bert import BertConfig
from adareg.models.pixels import IMAGENET_MEAN, IMAGENET_STD
from adareg.models.pretrained import layouts
from adareg.models.pretrained.fields import Fields
from adareg.models.pretrained.sentence_modules import with_modules
from adareg.models.resnet import RESNETS, ResNetConfig
from adareg.models.vit import DinoConfig, ViTConfig

Config = BertConfig | ResNetConfig | ViTConfig

DEFAULT_DROPOUT = 0.1  # For checkpoints without dropout, which would leave the methods no sites.


def describe(folder: Path) -> tuple[Config, layouts.Layout]:
    """The checkpoint's network, without a head, and the way that it names its weights."""
    fields = Fields.of(folder / "config.json")
    if not fields.path.exists():
        raise InputError(
            f"{folder} has no config.json. Give a folder that transformers or timm saved."
        )
    kind = fields.values.get("architecture") or fields.values.get("model_type")
    if kind in ("bert", "roberta", "xlm-roberta"):
        # RoBERTa counts positions from just after the id of its padding token.
        unused = 0 if kind == "bert" else fields.choice("pad_token_id", 1, 0) + 1
        config = with_modules(_bert(fields, unused), folder)
        return config, layouts.BERT._replace(unused_positions=unused)
    if kind == "vit":
        return _vit(fields), layouts.VIT
    if kind == "dinov2":
        return _dino(fields), layouts.DINO
    if kind == "resnet":
        return _transformers_resnet(fields), layouts.TRANSFORMERS_RESNET
    if kind in tuple(RESNETS):
        return _timm_resnet(RESNETS[kind], fields.section("pretrained_cfg")), layouts.TIMM_RESNET
    found = f"a model of type {kind!r}" if kind else "no model_type"
    raise InputError(
        f"{fields.path} names {found}. Choose a BERT, RoBERTa, XLM-R, ViT, DINOv2 or ResNet that "
        f"transformers saved, or one of timm's {', '.join(RESNETS)}."
    )


def usual_image_size(config: Config, folder: Path) -> int | None:
    """DINOv2 stores positions for larger images than its processor makes."""
    if not isinstance(config, DinoConfig):
        return None
    return _dino_sides(_processor(folder))[1]


def _encoder(fields: Fields, hidden_width: int | None = None) -> dict[str, Any]:
    fields.choice("hidden_act", "gelu")
    return {
        "num_outputs": 0,
        "width": fields.count("hidden_size"),
        "depth": fields.count("num_hidden_layers"),
        "heads": fields.count("num_attention_heads"),
        "hidden_width": hidden_width or fields.count("intermediate_size"),
        "dropout": fields.share("hidden_dropout_prob", 0) or DEFAULT_DROPOUT,
        "norm_epsilon": fields.share("layer_norm_eps", 1e-12),
    }


def _bert(fields: Fields, unused_positions: int) -> BertConfig:
    fields.choice("position_embedding_type", "absolute")
    fields.choice("is_decoder", False)
    return BertConfig(
        **_encoder(fields),
        vocabulary_size=fields.count("vocab_size"),
        max_length=fields.count("max_position_embeddings") - unused_positions,
        num_segments=fields.count("type_vocab_size", 2),
    )


def _vit(fields: Fields) -> ViTConfig:
    fields.choice("qkv_bias", True)
    return ViTConfig(
        **_encoder(fields),
        **_pixels(fields, ViTConfig.mean, ViTConfig.std),
        patch_size=fields.count("patch_size"),
        image_size=fields.count("image_size"),
    )


def _dino(fields: Fields) -> DinoConfig:
    fields.choice("qkv_bias", True)
    fields.choice("use_swiglu_ffn", False)
    scaled, kept = _dino_sides(_processor(fields.path.parent))
    return DinoConfig(
        **_encoder(fields, int(fields.count("hidden_size") * fields.ratio("mlp_ratio", 4))),
        **_pixels(fields, IMAGENET_MEAN, IMAGENET_STD),
        patch_size=fields.count("patch_size"),
        image_size=fields.count("image_size"),
        zoom=max(scaled / kept, 1.0),
    )


def _dino_sides(processor: Fields) -> tuple[int, int]:
    """What an image's shorter side is scaled to, and the side of the centre that is kept."""
    scaled, crops = processor.side("size", 256), processor.choice("do_center_crop", True, False)
    return scaled, processor.side("crop_size", 224) if crops else scaled


def _transformers_resnet(fields: Fields) -> ResNetConfig:
    fields.choice("hidden_act", "relu")
    fields.choice("downsample_in_first_stage", False)
    fields.choice("downsample_in_bottleneck", False)
    depths = fields.counts("depths")
    return ResNetConfig(
        num_outputs=0,
        depths=depths,
        widths=fields.counts("hidden_sizes", len(depths)),
        bottleneck=fields.choice("layer_type", "bottleneck", "basic") == "bottleneck",
        stem_width=fields.count("embedding_size"),
        image_size=_processor(fields.path.parent).side("size", 224),
        **_pixels(fields, IMAGENET_MEAN, IMAGENET_STD),
    )


def _timm_resnet(preset: ResNetConfig, training: Fields) -> ResNetConfig:
    return replace(
        preset,
        num_outputs=0,
        image_size=training.counts("input_size", 3)[-1],
        mean=training.per_channel("mean", IMAGENET_MEAN),
        std=training.per_channel("std", IMAGENET_STD),
    )


def _processor(folder: Path) -> Fields:
    return Fields.of(folder / "preprocessor_config.json")


def _pixels(fields: Fields, mean: tuple[float, ...], std: tuple[float, ...]) -> dict[str, Any]:
    processor = _processor(fields.path.parent)
    processor.choice("do_rescale", True)
    normalises = processor.choice("do_normalize", True, False)
    return {
        "channels": fields.choice("num_channels", 3, 1),
        "mean": processor.per_channel("image_mean", mean) if normalises else (0.0,),
        "std": processor.per_channel("image_std", std) if normalises else (1.0,),
    }
