"""Counts the events that a search finds, each under the local hour in which it began."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Any

from passerby.messages.records import iso_time
from passerby.storage.filters import KINDS, OF_CAMERAS, Filter, starting
from passerby.storage.schema import QUARTER_MS

SERIES = ("visit", "dwell", "in", "out", "camera", "recovered")
"""Every event is in exactly one. `camera` is a fault, and `recovered` is the end of one."""
_TALLIED = {
    "visit": {"visit": "visits"},
    "dwell": {"dwell": "dwells"},
    "crossing": {"in": "ins", "out": "outs"},
}
"""The kinds whose series the table `counts` keeps by the quarter-hour, and their columns."""


def count_by_hour(
    db: sqlite3.Connection, wanted: Filter, parameters: dict[str, Any], time_zone: tzinfo | None
) -> list[dict[str, Any]]:
    """Returns the counts of each hour in which any of the events began, in order."""
    hours: dict[int, Counter[str]] = defaultdict(Counter)
    for quarter, series, count in _by_quarter(db, wanted, parameters):
        if count:
            minute = datetime.fromtimestamp(quarter * QUARTER_MS / 1000, time_zone).minute
            hours[quarter - minute // 15][series] += count
    return [
        {"hour": iso_time(start * QUARTER_MS / 1000), "crossing": counts["in"] + counts["out"]}
        | {series: counts[series] for series in SERIES}
        for start, counts in sorted(hours.items())
    ]


def _by_quarter(
    db: sqlite3.Connection, wanted: Filter, parameters: dict[str, Any]
) -> Iterator[tuple[int, str, int]]:
    """Reads whole quarter-hours from the tallies, and counts the rest event by event."""
    (first, last), kinds = wanted.span_ms, wanted.kinds or KINDS
    start, stop = -(-first // QUARTER_MS), last // QUARTER_MS
    tallied = [kind for kind in kinds if kind in _TALLIED and start < stop and not wanted.starred]
    for some, span in (
        ([kind for kind in kinds if kind not in tallied], (first, last)),
        (tallied, (first, start * QUARTER_MS)),
        (tallied, (stop * QUARTER_MS, last)),
    ):
        yield from db.execute(
            f"""SELECT events.start_ms / {QUARTER_MS},
                iif(state = 'live', 'recovered', coalesce(direction, kind)), count(*)
                FROM ({starting(wanted)}) CROSS JOIN events USING (seq) GROUP BY 1, 2""",
            parameters | {"kinds": json.dumps(some), "first": span[0], "last": span[1]},
        )
    if columns := {series: column for kind in tallied for series, column in _TALLIED[kind].items()}:
        for quarter, *totals in db.execute(
            f"""SELECT quarter, {", ".join(f"sum({column})" for column in columns.values())}
                FROM counts WHERE zone = :zone AND quarter >= :start AND quarter < :stop
                AND {"true" if wanted.cameras is None else OF_CAMERAS} GROUP BY quarter""",
            parameters | {"start": start, "stop": stop},
        ):
            yield from ((quarter, *each) for each in zip(columns, totals, strict=True))
