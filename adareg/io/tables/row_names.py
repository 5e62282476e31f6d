"""R's write.table gives each row a name, and leaves that column out of the header."""

from collections.abc import Iterator
from itertools import chain, islice

from adareg.config import ReadOptions
from adareg.io.tables.header import VALUE, Record, vote

SAMPLED_ROWS = 50


def with_whole_header(
    records: Iterator[Record], options: ReadOptions, may_be_stray: bool
) -> Iterator[Record]:
    """With `may_be_stray`, a comma in each row could explain it, so the rows must be numbered."""
    head = list(islice(records, SAMPLED_ROWS))
    rows = [record for record in head[1:] if record[1]]
    if len(rows) < 2 or options.header is False:
        return chain(head, records)
    (place, header), names = head[0], [cells[0] for _, cells in rows]
    are_numbered = names == [str(number + 1) for number in range(len(names))] and len(header) > 1
    if (
        all(len(cells) == len(header) + 1 for _, cells in rows)
        and any(cells[-1].strip() for _, cells in rows)
        and all(name.strip() and not VALUE.fullmatch(name) for name in header)
        and (are_numbered or (not may_be_stray and len(header) > 1))
        and len(set(names)) == len(names)
        and not vote(rows, options).header  # Or else the first line is a title.
        and (are_numbered or vote(rows, options).data)
    ):
        head[0] = place, ["", *header]
    return chain(head, records)
