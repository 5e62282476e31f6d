"""Sentences whose tokens each get a tag."""

from adareg.domains.tokens.pieces import WordPieces
from adareg.domains.tokens.words import Words
