"""Turns bytes into text."""

import codecs
import math
import re

from adareg.errors import InputError

# A small table fits too many encodings for a longer list to be told apart.
DETECTED_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932", "gb18030"]


def decode(content: bytes, encoding: str | None, name: str) -> tuple[str, str]:
    """The text and its encoding, which is detected unless it is given."""
    encoding = encoding or detect_encoding(content, name)
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{name}, line {line}: the text is not valid {encoding}. "
            "Name its encoding with --encoding, or save the file again as UTF-8."
        ) from None
    if len(re.findall(r"[\x01-\x08\x0e-\x19]", text[:4096])) > 40:
        raise InputError(f"{name} is not text in {encoding}. Save it as CSV, or give --encoding.")
    # Old DOS programs end a file with Ctrl-Z, and fixed-width exports pad cells with NULs.
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\0", ""), encoding


def detect_encoding(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Tables look nothing like prose, so any threshold would overrule even a byte-order mark.
    matches = from_bytes(
        content, cp_isolation=DETECTED_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    # It ranks by language, which short labels lack. Other encodings are seldom valid UTF-8.
    best = next((each for each in matches if each.encoding == "utf_8"), matches.best())
    if best is None:
        raise InputError(
            f"{name} is not UTF-8, and its encoding is unclear. "
            "Name it with --encoding, or save the table as UTF-8 CSV."
        )
    return codecs.lookup(best.encoding).name
