"""Reads dates and times as seconds since 1970. A time without a zone is taken as UTC."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from adareg.io.tables.days import CLEAR, ORDERED, read_days, standard_day
from adareg.io.tables.strings import extract
from adareg.io.tables.units import DAY, sizes

STANDARD = r"(?:\d{4}-\d\d-\d\d(?:[t ]\d\d:\d\d:\d\d)?)?"  # It needs no respelling.
RESPELLINGS = {
    r"\b([ap])\. ?m\.?": r"\1m",
    r"(^| )(\d\d?) ?([ap]m)\b": r"\1\2:00\3",
    r"(\d)[h時时](\d\d)分?$": r"\1:\2",
    r"(\d{4}) (\d\d?)\.(\d\d)$": r"\1 \2:\3",
    r"^(\d{4}-\d\d-\d\d)[t ](\d\d)$": r"\1 \2:00",
    r"^(\d{4})[-_]?(\d\d)[-_]?(\d\d)[t_ ](\d\d)[-_.]?(\d\d)[-_.]?(\d\d)": r"\1-\2-\3 \4:\5:\6",
    r"^(\d{4})(\d\d)(\d\d)[t ](\d\d?:)": r"\1-\2-\3 \4",
    r"^(\d\d?:[\d:]+(?: ?[ap]m)?)[,·-]? [ ·-]*(.*\d{4})$": r"\2 \1",
}
WITH_CLOCK = (
    r"^(?P<day>|.*?\D)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,:]\d+)?))? ?"
    r"(?P<half>[ap]m\b)? *(?P<zone>[a-z+-].*?)??(?P<year> \d{4})?$"
)
# An offset may be followed by its zone's name.
OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d\d?):?(\d\d)?(?: ?[a-z(\[].*)?")
ZONE_NAME = re.compile(r"[a-z]{2,5}|[a-z]+/[a-z_/]+")
# In hours. Where an abbreviation has several meanings, this is the commonest.
ZONES = (
    {"": 0}
    | sizes({"z utc gmt wet uhr": 0, "bst cet west": 1, "cest eet sast": 2, "eest msk": 3})
    | sizes({"ist": 5.5, "hkt sgt awst": 8, "jst kst": 9, "aest": 10, "aedt": 11, "nzst": 12})
    | sizes({"nzdt": 13, "brt": -3, "edt": -4, "est cdt": -5, "cst mdt": -6, "mst pdt": -7})
    | sizes({"pst akdt": -8, "akst": -9, "hst": -10})
)
SERIAL_OF_1970 = 25569
TIME_OF_DAY = "%H:%M"  # In place of a day's format.


@dataclass(frozen=True)
class Dates:
    readings: dict[str, np.ndarray]  # For each order of the parts, NaN where a cell does not fit.
    formats: np.ndarray  # Of each cell's day, under some order.
    unknown_zones: list[str]

    def plausible(self, trained: str | None) -> dict[str, np.ndarray]:
        """Nearly all two-digit dates fit a rare order too, so that needs evidence."""
        if len(self.readings) == 1:
            return self.readings
        has_stops = not set(self.formats).isdisjoint(("%d.%m.%Y", "%d.%m.%y"))
        usual = ["dmy"] if has_stops else ["dmy", "mdy"]
        fits = {order: values[np.isfinite(values)] for order, values in self.readings.items()}
        most = max(len(fits[order]) for order in usual)
        kept = {*usual, trained, *(order for order in fits if 0.9 * len(fits[order]) > most)}
        if 0 < most <= len(fits["ymd"]):  # Years vary less than days do.
            span = min(np.ptp(fits[order]) for order in usual if len(fits[order]) == most)
            kept |= {"ymd"} if np.ptp(fits["ymd"]) < span else set()
        return {order: values for order, values in self.readings.items() if order in kept}

    @property
    def have_short_years(self) -> np.ndarray:
        return np.isin(self.formats, [form for form in set(self.formats) if "%y" in form])


def parse_dates(cells: pd.Series, order: str | None = None) -> Dates:
    """Each distinct day and zone is read once, and the clocks all at once."""
    cells = cells.str.lower().reset_index(drop=True)
    if not cells.str.fullmatch(STANDARD).all():
        for pattern, spelling in RESPELLINGS.items():
            cells = cells.str.replace(pattern, spelling, regex=True)
    parts = extract(cells, WITH_CLOCK)
    has_clock = (parts["hour"] != "").to_numpy(bool)
    codes, written = pd.factorize((parts["day"] + parts["year"]).where(has_clock, cells))
    days = [standard_day(day) if len(day) < 60 else "" for day in written]
    clear, formats = read_days(days, CLEAR)

    zone_codes, zones = pd.factorize(parts["zone"])
    clock = seconds_of_day(parts) - np.array([*map(zone_seconds, zones)])[zone_codes]
    is_span = (parts["zone"].str.startswith("-") & (parts["second"] == "")).to_numpy(bool)
    is_bare = has_clock & (written == "")[codes] & ~is_span  # Such as 10:00-11:00.
    readings, rest = {}, np.flatnonzero(np.isnan(clear))
    for each in [order] if order else ORDERED:
        seconds, found = clear.copy(), formats.copy()
        seconds[rest], found[rest] = read_days([days[at] for at in rest], ORDERED[each])
        formats = np.where(formats == "", found, formats)
        readings[each] = np.round(np.where(is_bare, 0, seconds[codes]) + clock, 6)
    unknown = [zone.upper() for zone in zones if zone not in ZONES and ZONE_NAME.fullmatch(zone)]
    return Dates(readings, np.where(is_bare, TIME_OF_DAY, formats[codes]), unknown)


def from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Numbers that are said to be dates, or NaN. Their size shows how they count."""
    digits = np.where((numbers > 1e7) & (numbers < 1e8) & (numbers % 1 == 0), numbers, 0)
    codes, days = pd.factorize(digits.astype(int))
    seconds = read_days([f"{day:08}" for day in days], ("%Y%m%d",))[0][codes]
    is_serial = (numbers > 1e4) & (numbers < 1e5)  # A spreadsheet's days, from 1927 on.
    seconds[is_serial] = np.round((numbers[is_serial] - SERIAL_OF_1970) * DAY, 3)
    for in_a_second in (1, 1e3, 1e6, 1e9):  # Since 1970, for the years from 1973 on.
        fits = (numbers >= 1e8 * in_a_second) & (numbers < 1e11 * in_a_second)
        seconds[fits] = numbers[fits] / in_a_second
    return seconds


def seconds_of_day(parts: dict[str, pd.Series]) -> np.ndarray:
    def number(key: str) -> np.ndarray:
        text = parts[key].str.replace("[,:]", ".", regex=True)
        return text.mask(text == "", "0").astype("float64[pyarrow]").to_numpy(float)

    hour, minute, second = number("hour"), number("minute"), number("second")
    valid = (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(parts["half"] == "", hour, hour % 12 + 12 * (parts["half"] == "pm"))
    return np.where(valid, (hour * 60 + minute) * 60 + second, np.nan)


def zone_seconds(zone: str) -> float:
    if offset := OFFSET.fullmatch(zone):
        sign, hours, minutes = offset.groups("0")
        return int(sign + "60") * (60 * int(hours) + int(minutes))
    return 3600 * ZONES.get(zone, 0 if ZONE_NAME.fullmatch(zone) else np.nan)
