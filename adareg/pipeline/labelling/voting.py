"""From ballots to a label for each row, with the votes beside it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from adareg.config import ColumnOptions
from adareg.errors import counted
from adareg.io import Source
from adareg.noise import Votes
from adareg.pipeline.labelling.ballots import Ballots
from adareg.tasks import Labels

MADE_FROM_VOTES = 0.98  # A target that is among the votes this often is taken to be one of them.


def with_votes(
    kind: type[Labels], target: Labels | None, ballots: Ballots, count: int, options: ColumnOptions
) -> tuple[Labels, list[str], list[str]]:
    """The labels, the annotators' names, and notes. Where the target has none, the votes decide."""
    cast = kind.read(Source(ballots.table), ballots.column, replace(options, keep_spellings=True))
    cast = cast.spelled_like(
        target or replace(cast, values=cast.values[:0]), options.keep_spellings
    )
    kept = cast.rows
    cast = replace(cast, values=cast.values[kept])
    votes = Votes(ballots.rows[kept], ballots.annotators[kept], cast.values, len(ballots.names))
    names, rated = ballots.names, counted(len(np.unique(votes.rows)), "row")
    who = counted(len(np.unique(votes.annotators)), "annotator")
    notes = [f"Took {counted(len(kept), 'vote')} by {who} on {rated}.", *ballots.notes]

    values = kind.blank(count)
    winners = cast.most_voted(votes.rows, votes.annotators)
    values[winners.index] = winners.to_numpy()
    if target is None:
        return replace(cast, values=values).annotated(votes), names, notes

    is_labelled = ~pd.isna(target.values)
    included = cast.include(votes.rows, target.values)
    included, own = included[is_labelled[included.index]], target.rows
    if included.mean() >= MADE_FROM_VOTES:
        own = np.setdiff1d(own, votes.rows)
        notes.append(
            f"The target {target.column!r} repeats the votes, so it counts only without them."
        )
    else:
        notes.append(f"The target {target.column!r} counts as one more annotator.")
    if len(own):
        rows, annotators = np.r_[votes.rows, own], np.r_[votes.annotators, [len(names)] * len(own)]
        names = [*names, f"({target.column})"]
        votes = Votes(rows, annotators, np.r_[votes.labels, target.values[own]], len(names))
    values[is_labelled] = target.values[is_labelled]
    labels = replace(target, values=values, warnings=(*target.warnings, *cast.warnings))
    return labels.annotated(votes), names, notes
