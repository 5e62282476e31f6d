"""Reads numbers with either decimal mark, thousands separators, and a currency or unit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from adareg.io.tables.strings import TEXT

PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫₴₦฿¢]|USD|EUR|GBP|JPY|CNY|CHF|BRL|INR|CAD|AUD|SEK|NOK|DKK|PLN"
    r"|Rs\.?|kr\.?|zł|Kč|円|元)"
)
UNIT = rf" ?(?:%|{CURRENCY}|[kmcµμ]?[gm][23]?|ml|lbs?|°[CF]?)| [\pL][\pL/23]{{0,7}}"
DECORATED = (
    rf"^(?P<open>\()?(?P<sign>[+-])? ?(?P<prefix>{CURRENCY})? ?(?P<inner>[(-])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][+-]?[0-9]+)?)"
    rf"(?P<trailing>-)?(?P<suffix>{UNIT})?(?P<close>\))?$"
)


@dataclass(frozen=True)
class Numbers:
    readings: dict[str, np.ndarray]  # For each decimal mark, NaN where a cell does not fit it.
    units: np.ndarray


def parse_numbers(cells: pd.Series) -> Numbers:
    import pyarrow as pa
    import pyarrow.compute as pc

    if cells.str.fullmatch(PLAIN).all():
        point = to_floats(cells)
        comma = with_decimal(cells.str.lstrip("+-"), ",") * np.sign(point)
        return Numbers({".": point, ",": comma}, np.full(len(cells), "", object))
    # NFKC turns full-width digits into ASCII ones.
    text = pc.utf8_normalize(pa.array(cells, pa.large_string()), "NFKC")
    text = pc.replace_substring(pc.replace_substring(text, "\u2019", "'"), "\u2212", "-")
    parts = extract(pd.Series(text, dtype=TEXT).str.replace("\u2013", "-"), DECORATED)
    bracketed = (parts["open"] == "(") | (parts["inner"] == "(")
    minus = (parts["sign"] == "-") | (parts["inner"] == "-") | (parts["trailing"] == "-")
    sign = np.where(bracketed == (parts["close"] == ")"), 1 - 2.0 * (bracketed | minus), np.nan)
    return Numbers(
        {mark: sign * with_decimal(parts["digits"], mark) for mark in ".,"},
        (parts["prefix"] + parts["suffix"].str.strip()).to_numpy(object),
    )


def with_decimal(digits: pd.Series, mark: str) -> np.ndarray:
    group = "[,' ]" if mark == "." else "[.' ]"
    # Indian grouping has pairs before the last three digits.
    middle = rf"(?:(?:{group}[0-9]{{3}})*" + ("|(?:,[0-9]{2})+)" if mark == "." else ")")
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}{middle}{group}[0-9]{{3}})"
    pattern = rf"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    fits = digits.str.fullmatch(pattern).to_numpy(bool)
    values = np.full(len(digits), np.nan)
    if fits.any():
        bare = digits[fits].str.replace(group, "", regex=True).str.replace(mark, ".")
        values[fits] = to_floats(bare)
    return values


def to_floats(cells: pd.Series) -> np.ndarray:
    import pyarrow as pa
    import pyarrow.compute as pc

    # Arrow rounds correctly, where pandas.to_numeric can be off in the last digit.
    text = pa.array(cells.str.lstrip("+"), pa.large_string())
    values = pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def extract(cells: pd.Series, pattern: str) -> dict[str, pd.Series]:
    """The named groups, empty where there is no match. Far faster than `Series.str.extract`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    groups = pc.extract_regex(pa.array(cells, pa.large_string()), pattern)
    return {
        field.name: pd.Series(pc.struct_field(groups, field.name).fill_null(""), dtype=TEXT)
        for field in groups.type
    }
