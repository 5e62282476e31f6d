"""Short sequences packed into rows of one length, so that an encoder spends nothing on padding."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from adareg.batching.base import Batch, Batcher, take
from adareg.batching.sequences import Sequences

PACK_LENGTH = 128  # Attention over so many positions is still a small part of the work.
MAX_SLOTS = 16


@dataclass(frozen=True, eq=False)
class Packs(Batcher):
    """A unit is a pack. Batches are gathered on the host, and have one shape.

    Beside `(batch, length)` values and their `positions` within their own sequences, a batch has
    `visible`, `(batch, length, length)`, which is true within a sequence. `places` and `present`,
    both `(batch, slots, length)`, unpack the sequences again.
    """

    sequences: Sequences
    members: np.ndarray  # `(packs, slots)` rows, and -1 in the empty slots.

    @classmethod
    def of(cls, sequences: Sequences, rows: np.ndarray) -> Self:
        packs = best_fit(sequences.lengths[rows], PACK_LENGTH, MAX_SLOTS)
        slots = MAX_SLOTS if max(map(len, packs)) > MAX_SLOTS // 4 else MAX_SLOTS // 4
        members = np.full((len(packs), slots), -1, np.int32)
        for own, pack in zip(members, packs, strict=True):
            own[: len(pack)] = rows[pack]
        return cls(sequences, members)

    @property
    def num_rows(self) -> int:
        return self.sequences.num_rows

    def units(self, rows: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.members, rows).any(axis=1))

    def gather(self, units: Any, size: int) -> Batch:
        where, rows = self.members[units] >= 0, np.maximum(self.members[units], 0)
        lengths, steps = (
            where * self.sequences.lengths[rows],
            np.arange(PACK_LENGTH, dtype=np.int32),
        )
        ends = np.cumsum(lengths, axis=1, dtype=np.int32)
        slots = (steps[:, None] >= ends[:, None]).sum(axis=2)
        is_real = slots < rows.shape[1]  # The rest is padding, which sees only itself.
        firsts, starts = (
            np.take_along_axis(each, slots * is_real, axis=1)
            for each in (ends - lengths, self.sequences.starts[rows])
        )
        positions = (steps - firsts) * is_real
        inputs = take(self.sequences.values, starts + positions) | {
            "positions": positions,
            "visible": slots[:, :, None] == slots[:, None],
            "places": np.minimum((ends - lengths)[..., None] + steps, PACK_LENGTH - 1),
            "present": steps < np.maximum(lengths, 1)[..., None],
        }
        return Batch(inputs, rows, where)


def best_fit(lengths: np.ndarray, room: int, most: int) -> list[list[int]]:
    """Fills each pack with the longest sequences that still fit, up to `most` of them."""
    waiting = {int(size): [*np.flatnonzero(lengths == size)] for size in np.unique(lengths)}
    sizes, packs = sorted(waiting), list[list[int]]()
    while sizes:
        pack, left = list[int](), room
        while len(pack) < most and (at := bisect_right(sizes, left)):
            size = sizes[at - 1]
            pack.append(waiting[size].pop())
            left -= size
            if not waiting[size]:
                del sizes[at - 1]
        packs.append(pack)
    return packs
