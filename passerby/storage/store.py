"""Writes events and their media to `data_dir`. One thread at a time may use a store."""

import errno
import hashlib
import json
import math
import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from passerby.messages.events import Event, Media, MediaKind
from passerby.storage.folder import Folder
from passerby.storage.schema import DATABASE, open_for_writing

if TYPE_CHECKING:
    from passerby.config.topology import Topology

RESERVE_BYTES = 16 << 20
"""Media leaves this much of the disk free, so that events can still be stored and sent."""
REMEMBERED_DELETIONS = 1000
"""A camera may still report an event that the user has deleted; that must not bring it back."""
_DETAIL = {"snapshot": "snapshot_pts_s", "clip": "clip_span"}

Audience = Callable[[Event], set[str]]
"""The keys of the receivers that want an event."""


def data_dir_for(topology: "Topology", path: Path | None = None) -> Path:
    """Returns where a site's events are: its `data_dir`, or else a folder in the user's data that
    goes by its `name` or, if it was given none, by the path of its file."""
    name = topology.name
    if path and "name" not in topology.model_fields_set:
        path = path.resolve()
        name = f"{path.parent.name[:20]}-{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    folder = re.sub(r"[%./\\]", lambda sign: f"%{ord(sign[0]):X}", name)
    return topology.data_dir or platformdirs.user_data_path("passerby") / "sites" / folder


def milliseconds(time_s: float) -> int:
    return round(time_s * 1000)


@dataclass(frozen=True)
class Switches:
    paused: bool = False
    notify: bool = True


class Store:
    """Opens a folder that the caller has locked, and repairs what a crash left."""

    def __init__(self, folder: Folder, started_s: float = math.inf) -> None:
        """Events that were last seen before the site started, at that time, are closed."""
        self.folder = folder
        self.db = open_for_writing(folder.path)
        self._inode = (folder.path / DATABASE).stat().st_ino
        self.age_s: float = self.db.execute("SELECT age_s FROM clock").fetchone()[0]
        """The store's own clock, which retention advances."""
        self.media_bytes_added = 0
        for event, kind, path in folder.staged():
            row = self._row(event)
            size = row[f"{kind}_bytes"] if row else 0
            if size and (kind == "clip" or size == path.stat().st_size):
                folder.place(path, event, kind)
            else:
                path.unlink()
        with self.db:
            closing = "UPDATE events SET closed = 1 WHERE NOT closed AND seen_ms < ?"
            self.db.execute(closing, (started_s * 1000,))
            self._drop_unwanted_notifications()  # Version 0.1.0 left them in the outbox.

    def close(self) -> None:
        self.db.close()

    def is_in_place(self) -> bool:
        """SQLite goes on writing to a file that has been deleted, where nobody will find it."""
        with suppress(FileNotFoundError):
            return (self.folder.path / DATABASE).stat().st_ino == self._inode
        return False

    def add_events(
        self,
        events: Iterable[Event],
        audience: Audience = lambda _: set(),
        recordings: Mapping[str, str] | None = None,
    ) -> None:
        """Stores events and queues their notifications, all or nothing.

        Repeating one changes nothing, and an older form of an event never replaces a newer.
        """
        with self.db:
            for event in events:
                self._put(event, audience, (recordings or {}).get(event.camera))

    def add_media(self, media: Media) -> sqlite3.Row | None:
        """Keeps a file with its events, but for those that have a clip or a later snapshot.

        Returns one of the events, or None if there is no such event.
        """
        kind, rows = (
            media.kind,
            [row for key in media.spans or [media.event] if (row := self._row(key))],
        )
        fresh: dict[str, object]
        if kind == "clip":
            spans = media.spans or {}
            fresh = {r["id"]: json.dumps(spans.get(r["id"])) for r in rows if not r["clip_span"]}
        else:
            taken_s = {row["id"]: row["snapshot_pts_s"] for row in rows}
            fresh = {key: media.pts_s for key, s in taken_s.items() if s is None or s < media.pts_s}
        if fresh:
            self.require_room(len(media.data))
            with self.folder.staging(list(fresh), kind, media.data) as share, self.db:
                self.db.executemany(
                    f"UPDATE events SET {kind}_bytes = ?, {_DETAIL[kind]} = ? WHERE id = ?",
                    [(share, detail, key) for key, detail in fresh.items()],
                )
            self.media_bytes_added += share * len(fresh)
        return rows[0] if rows else None

    def require_room(self, size: int = 0) -> None:
        if self.folder.free_bytes() < RESERVE_BYTES + size:
            raise OSError(errno.ENOSPC, "the disk is full")

    def note_sightings(self, seen_s: Mapping[str, float]) -> None:
        """Moves open events' last sighting on, which is where a crash would end them."""
        # This outlasts a crash without waiting for the disk, which twice a second would wear it.
        self.db.execute("PRAGMA synchronous = NORMAL")
        try:
            with self.db:
                self.db.executemany(
                    "UPDATE events SET seen_ms = max(seen_ms, ?) WHERE id = ? AND NOT closed",
                    [(milliseconds(time_s), event) for event, time_s in seen_s.items()],
                )
        finally:
            self.db.execute("PRAGMA synchronous = FULL")

    def star(self, event: str, starred: bool) -> None:
        with self.db:
            self.db.execute("UPDATE events SET starred = ? WHERE id = ?", (starred, event))

    def delete(self, event: str) -> None:
        """Removes an event and its files for good, at the user's word."""
        if row := self._row(event):
            self.remove([row])
            with self.db:
                last = self.db.execute("INSERT OR REPLACE INTO deleted VALUES (?)", (event,))
                oldest = (last.lastrowid or 0) - REMEMBERED_DELETIONS
                self.db.execute("DELETE FROM deleted WHERE rowid <= ?", (oldest,))

    def remove(self, rows: Sequence[sqlite3.Row]) -> None:
        # Files go first: on a full disk, that makes room for the transaction.
        self._remove_files(rows, "clip")
        self._remove_files(rows, "snapshot")
        with self.db:
            self.db.executemany("DELETE FROM events WHERE seq = ?", [(r["seq"],) for r in rows])

    def remove_clips(self, rows: Sequence[sqlite3.Row]) -> None:
        self._remove_files(rows, "clip")
        with self.db:
            self.db.executemany(
                "UPDATE events SET clip_bytes = 0 WHERE seq = ?", [(row["seq"],) for row in rows]
            )

    def forget_recording(self, camera: str, recording: str) -> None:
        """Removes what an earlier analysis of the same video stored, but for starred events."""
        where = "camera = ? AND recording = ?"
        found = self.db.execute(
            f"SELECT * FROM events INDEXED BY events_replayed WHERE {where} AND NOT starred",
            (camera, recording),
        )
        self.remove(found.fetchall())
        with self.db:
            self.db.execute(f"DELETE FROM heat WHERE {where}", (camera, recording))

    def set_switches(self, camera: str, switches: Switches) -> int:
        """Turning `notify` off takes the camera's events out of the outbox. Returns how many."""
        with self.db:
            self.db.execute(
                "INSERT INTO cameras (camera, paused, notify) VALUES (?, ?, ?) ON CONFLICT (camera)"
                " DO UPDATE SET paused = excluded.paused, notify = excluded.notify",
                (camera, switches.paused, switches.notify),
            )
            return self._drop_unwanted_notifications()

    def set_last_tracks(self, tracks: Mapping[str, int]) -> None:
        with self.db:
            self.db.executemany(
                "INSERT INTO cameras (camera, last_track) VALUES (?, ?) ON CONFLICT (camera)"
                " DO UPDATE SET last_track = excluded.last_track",
                tracks.items(),
            )

    def _row(self, event: str) -> sqlite3.Row | None:
        found = self.db.execute("SELECT * FROM events WHERE id = ?", (event,))
        row: sqlite3.Row | None = found.fetchone()
        return row

    def _drop_unwanted_notifications(self) -> int:
        return self.db.execute(
            "DELETE FROM outbox WHERE (SELECT NOT notify FROM events JOIN cameras USING (camera)"
            " WHERE events.seq = outbox.seq)"
        ).rowcount

    def _remove_files(self, rows: Sequence[sqlite3.Row], kind: MediaKind) -> None:
        for row in rows:
            if row[f"{kind}_bytes"]:
                self.folder.remove(row["id"], kind)

    def _put(self, event: Event, audience: Audience, recording: str | None) -> None:
        row, start_ms = self._row(event.id), milliseconds(event.start_s)
        if row:
            seq, start_ms, before = row["seq"], row["start_ms"], tuple(json.loads(row["zones"]))
            event = replace(event, zones=tuple(dict.fromkeys(before + event.zones)))
            new_zones, told = event.zones[len(before) :], audience(replace(event, zones=before))
            seen_ms, closed = _later(row, event)
            self.db.execute(
                "UPDATE events SET seen_ms = ?, closed = ?, zones = ?, score = max(score, ?)"
                " WHERE seq = ?",
                (seen_ms, closed, json.dumps(event.zones), event.score, seq),
            )
        elif self.db.execute("SELECT 1 FROM deleted WHERE id = ?", (event.id,)).fetchone():
            return
        else:
            new_zones, told = ("", *event.zones), set()
            seq = self._insert(event, recording)
        self.db.executemany(
            "INSERT INTO timeline VALUES (?, ?, ?, ?, ?, ?)",
            [
                (z, event.camera, event.kind, start_ms, seq, event.direction or "")
                for z in new_zones
            ],
        )
        if event.appearance:
            self.db.execute(
                "INSERT OR REPLACE INTO appearances VALUES (?, ?, ?)",
                (seq, event.camera, event.appearance),
            )
        for receiver in audience(event) - told:
            self.db.execute(
                "INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, 0)", (receiver, seq, time.time())
            )

    def _insert(self, event: Event, recording: str | None) -> int | None:
        values = as_row(event) | {"recording": recording, "stored_s": self.age_s}
        return self.db.execute(
            f"INSERT INTO events ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})",
            tuple(values.values()),
        ).lastrowid


def as_row(event: Event) -> dict[str, Any]:
    """Returns the columns of a new event."""
    same = (
        "id",
        "kind",
        "camera",
        "closed",
        "track",
        "person",
        "score",
        "pts_s",
        "direction",
        "state",
        "reason",
    )
    return {name: getattr(event, name) for name in same} | {
        "start_ms": milliseconds(event.start_s),
        "seen_ms": milliseconds(event.seen_s),
        "zones": json.dumps(event.zones),
        **dict.fromkeys(("starred", "snapshot_bytes", "clip_bytes"), 0),
    }


def _later(row: sqlite3.Row, event: Event) -> tuple[int, bool]:
    """Returns the last sighting and whether the event is closed, whichever way round the two forms
    came.

    An open row's sighting may have been moved past the end that its camera gives, as for a dwell.
    """
    seen_ms = milliseconds(event.seen_s)
    if event.closed and not row["closed"]:
        return seen_ms, True
    return max((row["seen_ms"], bool(row["closed"])), (seen_ms, event.closed))
