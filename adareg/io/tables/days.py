"""Reads the part of a date that names the day."""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from typing import Any

import numpy as np

LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "sv", "da", "pl", "ru", "tr")
FILLERS = {"st", "nd", "rd", "th", "of", "at", "tues", "thur", "thurs"}
FILLERS |= {"er", "à", "de", "den", "um", "feira", "\u0433"}
# A month's name has become M and its number, and numbers alone are parted by / or a full stop.
CLEAR = (
    *("%Y/%m/%d", "%Y.%m.%d", "%Y:%m:%d", "%Y %m %d", "%Y/%m", "%m/%Y"),
    *("%d M%m %Y", "M%m %d %Y", "%Y M%m %d", "M%m %Y", "%Y M%m"),
    *("%d M%m %y", "M%m %d %y", "M%m/%y", "M%m %d", "%d M%m"),
)
ORDERED = {
    "dmy": ("%d/%m/%Y", "%d.%m.%Y", "%d %m %Y", "%d/%m/%y", "%d.%m.%y"),
    "mdy": ("%m/%d/%Y", "%m.%d.%Y", "%m %d %Y", "%m/%d/%y", "%m.%d.%y"),
    "ymd": ("%y/%m/%d", "%y.%m.%d"),
}
USUAL_YEAR = 2000  # For days without one. It has a 29th of February.


def read_days(days: list[str], formats: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Seconds since 1970 or NaN, and the format that each day has."""
    seconds, found = np.full(len(days), np.nan), np.full(len(days), "", object)
    marks = np.array([re.sub(r"\d", "", day) for day in days], object)
    for form in formats:
        year, of_year = ("", "") if "%y" in form.lower() else (f" {USUAL_YEAR}", " %Y")
        for at in np.flatnonzero((found == "") & (marks == re.sub("%.", "", form))):
            with suppress(ValueError):
                day = datetime.strptime(days[at] + year, form + of_year)
                seconds[at], found[at] = (day - datetime(1970, 1, 1)).total_seconds(), form
    return seconds, found


def standard_day(text: str) -> str:
    """Lower-case text, spelled as the formats expect it. It is empty if it is surely no day."""
    text = re.sub(r"(?<=\d)t$|.曜日|\(.\)|[日일]", "", text).strip(" ,:")
    text = re.sub(r"[年月년월] ?", "/", text).removesuffix("/")
    text = re.sub(r"^(\d{4})m(\d\d?)$", r"\1/\2", text)
    if quarter := re.fullmatch(r"(\d{4})\W?q([1-4])|q([1-4])\W?(\d{4})", text):
        return f"{quarter[1] or quarter[4]}/{3 * int(quarter[2] or quarter[3]) - 2}"
    if re.fullmatch(r"\d{4}-?w\d\d(-?\d)?", text):
        with suppress(ValueError):
            return f"{date.fromisoformat(text.upper()):%Y/%m/%d}"
    tokens = re.findall(r"\d+|[^\W\d_]+", text)
    words = [token for token in tokens if not token.isdecimal() and token not in FILLERS]
    is_english = all(word in calendar_words("en") for word in words)
    known = calendar_words("en") if is_english else calendar_words(*LANGUAGES, "en")
    if any(word not in known for word in words):
        return ""
    months = {at: f"M{known[token]}" for at, token in enumerate(tokens) if known.get(token)}
    if not months:
        return with_standard_marks(re.sub(r"[^\W\d_]+\.?", "", text).strip(" ,()"))
    month = max(months)  # The last, since mar is also Tuesday.
    parts = [months.get(at, x) for at, x in enumerate(tokens) if x.isdecimal() or at == month]
    if re.fullmatch(r"\D+[-'/]\d\d", text):
        return "/".join(parts)
    is_whole = is_english or re.search(r"\d{4}|\d\D+\d", text)  # Gen 3 is no day of January.
    return " ".join(parts) if is_whole else ""


def with_standard_marks(numbers: str) -> str:
    numbers = re.sub("[-_]", "/", numbers).replace(". ", ".").removesuffix(".")
    is_version = re.fullmatch(r"\d\d?\.\d\d?\.\d\d", numbers) and len(numbers) < 8
    is_code = numbers.count("/") == 1 and not re.search(r"\b(19|20)\d\d\b", numbers)
    return "" if is_version or is_code else numbers


@cache
def calendar_words(*languages: str) -> dict[str, int]:
    """The number of each month's name, and 0 for the days of the week."""
    from babel.dates import get_day_names, get_month_names

    styles: list[Any] = [
        (width, context, language)
        for language in languages
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
    ]
    named = [(name, 0) for style in styles for name in get_day_names(*style).values()]
    named += [(name, at) for style in styles for at, name in get_month_names(*style).items()]
    words = {re.split("[-.]", name.lower())[0]: number for name, number in named}
    return words | {"sept": 9, "mrz": 3, "mär": 3}
