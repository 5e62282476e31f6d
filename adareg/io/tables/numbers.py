"""Reads numbers with either decimal mark, thousands separators, and a currency or unit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from adareg.io.tables.durations import parse_durations
from adareg.io.tables.strings import TEXT, extract
from adareg.io.tables.units import common_unit, is_doubtful

PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫₴₦฿¢]|USD|EUR|GBP|JPY|CNY|CHF|BRL|INR|CAD|AUD|SEK|NOK|DKK|PLN"
    r"|MXN|ZAR|NZD|SGD|HKD|KRW|RUB|TRY|CZK|HUF|AED|IDR|THB|NGN|Rp\.?|RM|Rs\.?|kr\.?|zł|Kč|円|元)"
)
WORD = r"\pL{1,12}[23]?\.?"
UNIT = rf" ?(?:%|\x22|°\pL?|(?:/|out of )(?:5|10|20|100)|/?{WORD}(?:[ /]{WORD}){{0,2}})"
DECORATED = (
    r"^(?P<bound>[<>≤≥~≈]=? ?|(?:approx|ca)\. ?)?(?P<open>\()?(?P<sign>[+-])? ?"
    rf"(?P<prefix>{CURRENCY})? ?(?P<inner>[(-])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][+-]?[0-9]+)?)"
    rf"(?P<trailing>[-+*)])?(?P<suffix>{UNIT})??(?: ?(?P<postfix>{CURRENCY}(?:/{WORD})?))?"
    r"(?P<close>\))?$"
)
# How a spreadsheet is made to keep a cell as text. Padded and very long digits are codes.
KEPT_AS_TEXT = r"""^(?:="|')(-?(?:0|[1-9][0-9]{0,9})(?:[.,][0-9]+)*)"?$"""
FEET_AND_INCHES = (
    r"^(?P<feet>[0-9]) ?(?:['\x{2032}]|ft\.?|f[eo]{2}t) ?"
    r"(?P<inches>(?:1[01]|0?[0-9])(?:\.[0-9]+)?) ?"
    r"(?:[\x22\x{201d}]|['\x{2032}]{2}|in\.?|inch(?:es)?)?$"
)
ACCOUNTING_ZERO = rf"^(?:({CURRENCY}) *-|- *({CURRENCY}))$"


@dataclass(frozen=True)
class Numbers:
    readings: dict[str, np.ndarray]  # For each decimal mark, NaN where a cell does not fit it.
    currencies: np.ndarray
    suffixes: np.ndarray
    are_bounds: np.ndarray  # Such as <5 and 10+.

    def unit(self, among: np.ndarray) -> tuple[str, np.ndarray] | None:
        """The one unit of these cells, if they have one, and the factor of each cell."""
        codes, suffixes = pd.factorize(self.suffixes[among])
        found = common_unit(suffixes.tolist(), (self.currencies[among] != "").any())
        if found is None:
            return None
        factors = np.ones(len(among))
        factors[among] = np.array(found.factors)[codes]
        return found.name, factors


def parse_numbers(cells: pd.Series) -> Numbers:
    import pyarrow as pa
    import pyarrow.compute as pc

    if cells.str.fullmatch(PLAIN).all():
        point, none = to_floats(cells), np.full(len(cells), "", object)
        comma = with_decimal(cells.str.lstrip("+-"), ",") * np.sign(point)
        return Numbers({".": point, ",": comma}, none, none, np.zeros(len(cells), bool))
    # NFKC turns full-width digits into ASCII ones.
    text = pc.utf8_normalize(pa.array(cells, pa.large_string()), "NFKC")
    text = pc.replace_substring(text, "\u2019", "'")
    text = pc.replace_substring_regex(text, "[\u2212\u2013]", "-")
    text = pc.replace_substring_regex(text, KEPT_AS_TEXT, r"\1")
    text = pd.Series(pc.replace_substring_regex(text, ACCOUNTING_ZERO, r"\1\20"), dtype=TEXT)
    text = _in_inches(text)
    parts = extract(text, DECORATED)
    opens = (parts["open"] == "(") | (parts["inner"] == "(")
    closes = (parts["close"] == ")") | (parts["trailing"] == ")")
    minus = (parts["sign"] == "-") | (parts["inner"] == "-") | (parts["trailing"] == "-")
    sign = np.where(opens == closes, 1 - 2.0 * (opens | minus), np.nan)
    is_matched = (parts["digits"] != "").to_numpy(bool)
    if (parts["suffix"][is_matched] == "").sum() > is_matched.sum() / 2:
        sign[parts["suffix"].isin([*filter(is_doubtful, parts["suffix"].unique())])] = np.nan
    seconds = parse_durations(text.mask(is_matched, ""))
    return Numbers(
        {
            mark: np.where(is_matched, sign * with_decimal(parts["digits"], mark), seconds)
            for mark in ".,"
        },
        (parts["prefix"] + parts["postfix"]).to_numpy(object),
        parts["suffix"].mask(~np.isnan(seconds), "s").to_numpy(object),
        ((parts["bound"] != "") | parts["trailing"].isin(["+", "*"])).to_numpy(bool),
    )


def _in_inches(cells: pd.Series) -> pd.Series:
    parts = extract(cells, FEET_AND_INCHES)
    fits = (parts["feet"] != "").to_numpy(bool)
    if not fits.any():
        return cells
    inches = 12 * to_floats(parts["feet"][fits]) + to_floats(parts["inches"][fits])
    values = cells.to_numpy(object, copy=True)
    values[fits] = [f"{each:g} in" for each in inches]
    return pd.Series(values, dtype=TEXT)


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
