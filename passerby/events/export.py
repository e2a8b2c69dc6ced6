"""Events as JSON Lines, or as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Literal

from passerby.events.queries import Stored

Format = Literal["jsonl", "csv"]

COLUMNS = (
    "id", "kind", "camera", "zone", "track", "start", "end", "duration_s", "zones", "direction",
    "score", "state", "reason", "pts_s", "starred", "snapshot", "clip",
    "clip_start_s",
)  # fmt: skip

# Where the list separator is a semicolon or tab, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def export(events: Iterable[Stored], format: Format, header: bool = True) -> str:
    if format == "jsonl":
        return "".join(f"{json.dumps(event)}\n" for event in events)
    text = io.StringIO()
    writer = csv.writer(text)
    if header:
        writer.writerow(COLUMNS)
    writer.writerows([_cell(event.get(column)) for column in COLUMNS] for event in events)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = " | ".join(value)
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
