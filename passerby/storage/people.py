"""Stored events by person: corrections, journeys, similar visits, and what was learnt."""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

import msgspec
import numpy as np

from passerby.messages.site import Change, Learnt
from passerby.messages.wire import pack, unpack
from passerby.site.likeness import as_array, likeness
from passerby.storage.filters import OF_CAMERAS
from passerby.storage.queries import EventLog, Stored, describe
from passerby.storage.store import Store, milliseconds

LONGEST_JOURNEY = 100  # visits, the nearest in time
ROWS_AT_ONCE = 1024  # Their features stay in the processor's cache.


def correct_people(store: Store, changes: Iterable[Change]) -> None:
    """A visit goes with its track, unless it had ended before the track changed its person."""
    with store.db:
        store.db.executemany(
            "UPDATE events INDEXED BY events_by_person SET person = ?"
            " WHERE person = ? AND camera = ? AND track = ? AND (seen_ms >= ? OR NOT closed)",
            [(c.new, c.old, c.camera, c.track, milliseconds(c.since_s)) for c in changes],
        )


def save_learnt(store: Store, learnt: Learnt) -> None:
    with store.db:
        store.db.execute("INSERT OR REPLACE INTO learnt VALUES (1, ?)", (pack(learnt),))


def read_learnt(log: EventLog) -> Learnt:
    """What cannot be read is learnt again."""
    with suppress(msgspec.DecodeError):
        for (data,) in log.db.execute("SELECT data FROM learnt"):
            return unpack(data, Learnt)
    return Learnt()


def people_since(log: EventLog, since_s: float) -> Mapping[str, set[int]]:
    """Returns who has visited each camera since that time. Recorded video is left out."""
    query = """SELECT person FROM events WHERE seq IN (
            SELECT seq FROM timeline
            WHERE zone = '' AND camera = :camera AND kind = 'visit' AND start_ms >= :since
        ) AND person IS NOT NULL AND recording IS NULL"""
    since = milliseconds(since_s)
    return {
        camera: {row[0] for row in log.db.execute(query, {"camera": camera, "since": since})}
        for camera in log.cameras()
    }


def journey(log: EventLog, event: Stored, cameras: Collection[str] | None) -> list[Stored]:
    """Returns the visits of an event's person to those cameras, in order."""
    rows = log.db.execute(
        f"""SELECT * FROM (
            SELECT * FROM events INDEXED BY events_by_person
            WHERE person = :person AND kind = 'visit' AND {OF_CAMERAS}
            ORDER BY abs(start_ms - (SELECT start_ms FROM events WHERE id = :id)) LIMIT :limit
        ) ORDER BY iif(recording IS NULL, start_ms, pts_s), seq""",
        event | {"cameras": _names(log, cameras), "limit": LONGEST_JOURNEY},
    )
    running = log.folder.in_use()
    return [describe(row, running) for row in rows]


def similar(
    log: EventLog, event: Stored, cameras: Collection[str] | None, limit: int
) -> list[Stored] | None:
    """Returns the visits that look most like one, best first. None if it has no appearance."""
    own = log.db.execute(
        "SELECT seq, data FROM events JOIN appearances USING (seq) WHERE id = ?", (event["id"],)
    ).fetchone()
    if not own:
        return None
    wanted, best = as_array(own["data"])[0], []
    rows = log.db.execute(
        f"""SELECT seq, data FROM appearances
        WHERE seq != :seq AND length(data) = :size AND {OF_CAMERAS}""",
        {"seq": own["seq"], "size": len(own["data"]), "cameras": _names(log, cameras)},
    )
    while some := rows.fetchmany(ROWS_AT_ONCE):
        alike = likeness(wanted, as_array(b"".join([row[1] for row in some]), len(some)))
        best += [(float(alike[n]), some[n][0]) for n in np.argsort(-alike)[:limit]]
    running = log.folder.in_use()
    return [
        describe(row, running) | {"likeness": round(alike, 3)}
        for alike, seq in sorted(best, reverse=True)[:limit]
        for row in log.db.execute("SELECT * FROM events WHERE seq = ?", (seq,))
    ]


def correct_replayed(
    store: Store, recordings: Mapping[str, str], people: Mapping[tuple[str, int], int]
) -> None:
    """Gives the events of `detect` the person that each camera's track turned out to be."""
    with store.db:
        for camera, recording in recordings.items():
            rows = store.db.execute(
                "SELECT seq, track FROM events WHERE camera = ? AND recording = ?",
                (camera, recording),
            )
            found = [(people[camera, t], seq) for seq, t in rows if (camera, t) in people]
            store.db.executemany("UPDATE events SET person = ? WHERE seq = ?", found)


def _names(log: EventLog, cameras: Collection[str] | None) -> str:
    return json.dumps(log.cameras() if cameras is None else list(cameras))
