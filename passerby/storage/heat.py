"""Where people's feet have been, as seconds in each cell of a grid over the picture."""

import sqlite3
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from passerby.detections import Floats
from passerby.events.geometry import Sighting
from passerby.messages.records import Record
from passerby.storage.store import Store

COLUMNS, ROWS = 64, 36
HOUR_S = 3600
LONGEST_STEP_S = 2.5
"""A still scene gives a record every 2 s. A gap that is longer than this and one frame is an
outage, when nobody was watched."""

Seconds = dict[tuple[str, int], Counter[int]]
"""For a camera and an hour since 1970, the milliseconds in each cell."""


class Heat:
    """Collects records in memory, to be saved now and then."""

    def __init__(self) -> None:
        self._unsaved: Seconds = defaultdict(Counter)
        self._pts_s: dict[str, float] = {}

    def observe(self, camera: str, records: Sequence[Record], detect_fps: float) -> None:
        longest_s = LONGEST_STEP_S + 1 / detect_fps
        for record in records:
            step_s = record.pts_s - self._pts_s.get(camera, record.pts_s)
            self._pts_s[camera] = record.pts_s
            if record.people and not record.unknown and 0 < step_s <= longest_s:
                cells = self._unsaved[camera, int(record.time_s // HOUR_S)]
                for person in record.people:
                    x, y = Sighting.of(person, record).feet
                    cells[int(y * ROWS) * COLUMNS + int(x * COLUMNS)] += round(step_s * 1000)

    def take(self) -> Seconds:
        unsaved, self._unsaved = self._unsaved, defaultdict(Counter)
        return unsaved


def save_heat(store: Store, seconds: Seconds, recordings: Mapping[str, str]) -> None:
    with store.db:
        for (camera, hour), cells in seconds.items():
            key = (camera, hour, recordings.get(camera, ""))
            grid = _total(
                store.db.execute(
                    "SELECT cells FROM heat WHERE camera = ? AND hour = ? AND recording = ?", key
                )
            )
            grid[list(cells)] += np.array(list(cells.values())) / 1000
            store.db.execute(
                "INSERT OR REPLACE INTO heat VALUES (?, ?, ?, ?, ?)",
                (*key, store.age_s, zlib.compress(grid.tobytes())),
            )


def read_heat(db: sqlite3.Connection, camera: str, span_ms: tuple[int, int]) -> Floats:
    """Rows × columns of seconds, over the whole hours that a span touches."""
    first, last = (time_ms / 1000 / HOUR_S for time_ms in span_ms)
    query = "SELECT cells FROM heat WHERE camera = ? AND hour > ? AND hour < ?"
    return _total(db.execute(query, (camera, first - 1, last))).reshape(ROWS, COLUMNS)


def _total(rows: sqlite3.Cursor) -> Floats:
    grid = np.zeros(ROWS * COLUMNS, "<f4")
    for (cells,) in rows:
        grid += np.frombuffer(zlib.decompress(cells), "<f4")
    return grid
