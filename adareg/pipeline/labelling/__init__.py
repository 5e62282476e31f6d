"""Gathers all that is known of the labels: the target, votes, corrections and verified rows."""

from adareg.pipeline.labelling.ballots import (
    Ballots,
    read_ballots,
    with_own_annotators,
    without_unnamed_targets,
)
from adareg.pipeline.labelling.gathering import Labelling, has_target, read_labelling
