"""Reads the store: pages of events, and counts by hour."""

import json
import re
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any

from passerby.errors import InputError, PasserbyError
from passerby.messages.events import Event
from passerby.messages.records import iso_time
from passerby.storage.counts import count_by_hour
from passerby.storage.filters import FOREVER_MS, KINDS, Filter, carried_over, starting
from passerby.storage.folder import Folder
from passerby.storage.schema import open_for_reading
from passerby.storage.store import Switches, milliseconds

Stored = dict[str, Any]
"""An event as the API, the exports and the notifications give it."""


@dataclass(frozen=True)
class Page:
    events: list[Stored]
    next: str | None
    """The cursor of the following page, if there is one."""


def describe(row: sqlite3.Row | dict[str, Any], running: bool = True) -> Stored:
    zones = json.loads(row["zones"])
    closed = row["closed"] or not running
    path = f"api/events/{row['id']}"
    return {
        "id": row["id"],
        "kind": row["kind"],
        "camera": row["camera"],
        "zone": zones[0] if zones else None,
        "track": row["track"],
        "person": row["person"] if "person" in row.keys() else None,  # noqa: SIM118
        "start": iso_time(row["start_ms"] / 1000),
        "end": iso_time(row["seen_ms"] / 1000) if closed else None,
        "duration_s": (row["seen_ms"] - row["start_ms"]) / 1000,
        "zones": zones,
        "direction": row["direction"],
        "score": row["score"] and round(row["score"], 3),
        "state": row["state"],
        "reason": row["reason"],
        "pts_s": row["pts_s"] and round(row["pts_s"], 3),
        "starred": bool(row["starred"]),
        "snapshot": f"{path}/snapshot.jpg" if row["snapshot_bytes"] else None,
        "clip": f"{path}/clip.mp4" if row["clip_bytes"] else None,
    }


class EventLog:
    """The events in a `data_dir`, read-only, whether or not its site is running."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = Folder(Path(data_dir))
        try:
            self.db = open_for_reading(self.folder.path)
        except sqlite3.OperationalError as error:
            raise PasserbyError(
                f"{data_dir}: the events cannot be read ({error}). Free some space on its disk."
            ) from error

    def close(self) -> None:
        self.db.close()

    def cameras(self) -> list[str]:
        """Returns every camera that has events, those since renamed or removed included."""
        return [row[0] for row in self.db.execute("SELECT camera FROM cameras WHERE bytes > 0")]

    def camera_states(self) -> dict[str, tuple[Switches, int]]:
        """Returns each camera's switches, and a track id that it has not gone past."""
        rows = self.db.execute("SELECT camera, paused, notify, last_track FROM cameras")
        return {name: (Switches(bool(paused), bool(on)), track) for name, paused, on, track in rows}

    def open_events(self, since_s: float) -> list[Event]:
        """Returns the events that are open, and have been seen since that time."""
        query = "SELECT * FROM events WHERE NOT closed AND seen_ms >= ?"
        same = ("id", "kind", "camera", "track", "score", "pts_s", "state", "reason")
        return [
            Event(
                start_s=row["start_ms"] / 1000,
                seen_s=row["seen_ms"] / 1000,
                zones=tuple(json.loads(row["zones"])),
                **{name: row[name] for name in same},
            )
            for row in self.db.execute(query, (since_s * 1000,))
        ]

    def zones(self) -> list[str]:
        """Returns every zone and line that has events."""
        names = [""]
        step = "SELECT min(zone) FROM timeline WHERE zone > ?"
        while name := self.db.execute(step, names[-1:]).fetchone()[0]:
            names.append(name)
        return names[1:]

    def get(self, event: str) -> Stored | None:
        row = self.db.execute("SELECT * FROM events WHERE id = ?", (event,)).fetchone()
        return describe(row, self.folder.in_use()) if row else None

    def clip_span(self, event: str) -> tuple[float, float] | None:
        """Returns the seconds of its clip's file that are an event's own, if it shares that with
        others."""
        row = self.db.execute("SELECT clip_span FROM events WHERE id = ?", (event,)).fetchone()
        span = row and row[0] and json.loads(row[0])
        return (span[0], span[1]) if span else None

    def page(
        self,
        wanted: Filter,
        limit: int = 100,
        cursor: str | None = None,
        oldest_first: bool = False,
    ) -> Page:
        """Events in order of their start, the newest first unless asked otherwise."""
        first, last = wanted.span_ms
        beyond, order = (">", "ASC") if oldest_first else ("<", "DESC")
        after = _read_cursor(cursor) if cursor else (-FOREVER_MS if oldest_first else FOREVER_MS, 0)
        first, last = (
            (max(first, after[0]), last) if oldest_first else (first, min(last, after[0] + 1))
        )
        rest = f"(start_ms, seq) {beyond} (:start, :seq)"
        in_order = f"ORDER BY start_ms {order}, seq {order} LIMIT :limit"
        found = f"SELECT seq FROM ({starting(wanted)} AND {rest} {in_order})"
        if wanted.since_s is not None:
            found += f" UNION ALL SELECT seq FROM ({carried_over(wanted)}) WHERE {rest}"
        place = {"first": first, "last": last, "start": after[0], "seq": after[1]}
        rows = self.db.execute(
            f"SELECT events.* FROM ({found}) CROSS JOIN events USING (seq) {in_order}",
            self._parameters(wanted) | place | {"limit": limit + 1},
        ).fetchall()
        running = self.folder.in_use()  # if not, what a crash left open ended at its last sighting
        shown, more = rows[:limit], len(rows) > limit
        following = f"{shown[-1]['start_ms']}_{shown[-1]['seq']}" if more else None
        return Page([describe(row, running) for row in shown], following)

    def find(self, wanted: Filter | None = None, oldest_first: bool = True) -> Iterator[Stored]:
        """Yields every matching event, read a page at a time."""
        cursor = None
        while True:
            page = self.page(wanted or Filter(), 2000, cursor, oldest_first)
            yield from page.events
            if not (cursor := page.next):
                return

    def counts(self, wanted: Filter, time_zone: tzinfo | None) -> list[dict[str, Any]]:
        """Counts the events that began within the filter's span, in each local hour with any."""
        return count_by_hour(self.db, wanted, self._parameters(wanted), time_zone)

    def count_earlier(self, wanted: Filter) -> int:
        """Counts the rest of the filter's events, which began before its span."""
        query = f"SELECT count(*) FROM ({carried_over(wanted)})"
        return int(self.db.execute(query, self._parameters(wanted)).fetchone()[0])

    def _parameters(self, wanted: Filter) -> dict[str, Any]:
        cameras = self.cameras() if wanted.cameras is None else list(wanted.cameras)
        kinds = list(wanted.kinds or KINDS)
        return {
            "zone": wanted.zone or "",
            "cameras": json.dumps(cameras),
            "kinds": json.dumps(kinds),
            "since": wanted.span_ms[0],
            "now": milliseconds(time.time()) if self.folder.in_use() else 0,
        }


def _read_cursor(cursor: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(-?\d{1,16})_(\d{1,16})", cursor, re.ASCII)):
        raise InputError("cursor: this is not a cursor. Give the `next` of the previous page.")
    return int(match[1]), int(match[2])
