"""Events as JSON Lines, or as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable
from datetime import datetime, tzinfo
from typing import Literal

from passerby.storage.queries import Stored

Format = Literal["jsonl", "csv"]

COLUMNS = (
    "id", "kind", "camera", "zone", "track", "start", "end", "duration_s", "zones", "direction",
    "score", "state", "reason", "pts_s", "starred", "snapshot", "clip",
    "clip_start_s", "local_start", "local_end", "day", "time", "person",
)  # fmt: skip

# Where the list separator is a semicolon or tab, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def export(
    events: Iterable[Stored],
    format: Format,
    time_zone: tzinfo | None = None,
    *,
    header: bool = True,
) -> str:
    """`time_zone` is that of the CSV's local times; by default, the machine's."""
    if format == "jsonl":
        return "".join(f"{json.dumps(event)}\n" for event in events)
    text = io.StringIO()
    writer = csv.writer(text)
    if header:
        writer.writerow(COLUMNS)
    for event in events:
        row = event | {f"local_{key}": _local(event[key], time_zone) for key in ("start", "end")}
        # A spreadsheet reads these as a date and a time, which it does not do with an offset.
        start = datetime.fromisoformat(event["start"]).astimezone(time_zone)
        row |= {"day": start.date(), "time": f"{start:%H:%M:%S}"}
        writer.writerow(_cell(row.get(column)) for column in COLUMNS)
    return text.getvalue()


def _local(moment: str | None, time_zone: tzinfo | None) -> str | None:
    return moment and datetime.fromisoformat(moment).astimezone(time_zone).isoformat(" ", "seconds")


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = " | ".join(value)
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
