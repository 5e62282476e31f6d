"""Held-out predictions: how they are made and stored, and what they say about the labels."""

from adareg.heldout.folds import cross_fit
from adareg.heldout.predictions import HeldOut

__all__ = ["HeldOut", "cross_fit"]
