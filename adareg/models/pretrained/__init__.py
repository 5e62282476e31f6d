"""Pretrained ResNet, ViT, DINOv2, BERT and RoBERTa weights, from Hugging Face or from a folder."""

from adareg.models.pretrained.hub import ALIASES
from adareg.models.pretrained.loading import Pretrained, load_pretrained
