"""Times as people type them, for the command line and the API."""

import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo

from passerby.errors import InputError

_UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def read_time(
    name: str, text: str | None, time_zone: tzinfo | None, *, end: bool = False
) -> float | None:
    """Reads a time. One with no offset is the site's, and as an `end`, a day includes all of it."""
    if not text:
        return None
    word = text.strip().upper()
    if (ago := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", word.lower())) and ago[2] in _UNITS_S:
        return time.time() - float(ago[1]) * _UNITS_S[ago[2]]
    today = datetime.now(time_zone).date()
    named = {"TODAY": today, "YESTERDAY": today - timedelta(1)}
    with suppress(ValueError, OverflowError, OSError):
        if word in named or re.fullmatch(r"\d{4}-\d\d-\d\d", word):
            day = named.get(word) or date.fromisoformat(word)
            return datetime.combine(
                day + timedelta(end), datetime.min.time(), time_zone
            ).timestamp()
        if re.match(r"\d{4}-\d\d-\d\d", word):
            # In a query string, an offset's plus sign arrives as a space.
            moment = datetime.fromisoformat(
                re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:\d\d)$", r"\1+\2", word)
            )
            return moment.replace(tzinfo=moment.tzinfo or time_zone).timestamp()
    raise InputError(
        f"{name}: cannot read {text[:40]!r} as a time. "
        "Write 2027-01-02, '2027-01-02 09:15', today, yesterday, or how long ago: 30m, 2h, 7d."
    )
