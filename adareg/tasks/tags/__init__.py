"""A tag for each token of a sentence."""

from adareg.tasks.tags.task import Tags
