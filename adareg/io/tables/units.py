"""Brings the units that follow a column's numbers to one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

DAY = 86400


def sizes(spellings: dict[str, float]) -> dict[str, float]:
    return {name: size for names, size in spellings.items() for name in names.split()}


COUNTS = sizes(
    {"k thousand": 1e3, "lakh": 1e5, "m mn mio million": 1e6, "cr crore": 1e7, "b bn billion": 1e9}
)
MEASURES = (
    sizes({"ns": 1e-9, "us μs": 1e-6, "ms": 1e-3, "s sec second": 1, "m min minute": 60})
    | sizes({"h hr hour": 3600, "d day": DAY, "w wk week": 7 * DAY})
    | sizes({"mo month": 365.25 / 12 * DAY, "y yr year": 365.25 * DAY}),
    sizes({"mm": 1, "cm": 10, "m": 1e3, "km": 1e6, "in": 25.4, "ft": 304.8, "mi mile": 1609344}),
    sizes({"mg": 1, "g": 1e3, "kg": 1e6, "t": 1e9, "oz": 28349.523125, "lb": 453592.37}),
    sizes({"ml": 1, "cl": 10, "l": 1e3}),
    sizes({"b byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12})
    | sizes({"kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}),
    sizes({"st nd rd th": 1}),
)


class Unit(NamedTuple):
    name: str
    factors: list[float]  # From each of the suffixes to this unit.


def unit_name(suffix: str) -> str:
    """Without regard to letter case, full stops and plurals."""
    return re.sub(r"(?<=\w\w)s\b", "", suffix.strip().lower().replace(".", ""))


def is_doubtful(suffix: str) -> bool:
    """Whether, among bare numbers, it is likelier a typing error or a part of a code."""
    if len(suffix) == 1:
        return suffix.isalpha() and suffix not in "kKmMBg"
    return suffix.isalpha() and not any(unit_name(suffix) in each for each in (COUNTS, *MEASURES))


def common_unit(suffixes: Sequence[str], is_money: bool) -> Unit | None:
    """The smallest of these units, or None if they measure different things.

    A suffix keeps its leading space, since 300K is a count and 300 K a temperature.
    """
    names = list(map(unit_name, suffixes))
    things = {re.split("[ /]", name)[-1] for name in names}
    if len(set(names)) > 1 and len(things) == 1:  # As in 1.2M views and 950 views.
        heads = [re.sub(r"[ /]?[^ /]*$", "", suffix) for suffix in suffixes]
        return common_unit(heads, is_money) if all(map(str.__ne__, heads, suffixes)) else None
    named = set(names) - {""}
    if named and named <= COUNTS.keys():
        is_short = any(re.fullmatch("[kKMB]|[bm]n", suffix) for suffix in suffixes)
        is_beside_bare = "" in names and (is_money or len(min(named)) > 1)
        if is_short or is_beside_bare or len(named) > 1:
            return Unit("", [COUNTS.get(name, 1) for name in names])
    if len(named) <= 1:
        return Unit(max(suffixes, default="", key=len), [1] * len(names))
    for measure in MEASURES:
        if named <= measure.keys():
            least = min(sorted(named), key=measure.__getitem__)
            factors = [measure[name or least] / measure[least] for name in names]
            return Unit(suffixes[names.index(least)], factors)
    return None
