"""Rebuilds a damaged database from the rows that can still be read. The damaged file is kept."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from passerby.storage.folder import Folder
from passerby.storage.schema import DATABASE, open_for_writing

_LAST_SEQ = 1 << 40
_DERIVE = """
    UPDATE events SET zones = '[]' WHERE NOT json_valid(zones);
    INSERT OR IGNORE INTO timeline
        SELECT zone.value, camera, kind, start_ms, seq, coalesce(direction, '')
        FROM events, json_each(json_insert(zones, '$[#]', '')) AS zone;
    UPDATE events SET starred = 1 WHERE seq IN (SELECT seq FROM starred);
    DELETE FROM appearances WHERE seq NOT IN (SELECT seq FROM events);
    DELETE FROM outbox WHERE seq NOT IN (SELECT seq FROM events);
"""
_COPIES = {
    "SELECT age_s, time_s FROM clock": "UPDATE OR IGNORE clock SET age_s = ?, time_s = ?",
    "SELECT camera, paused, notify, last_track FROM cameras": (
        "INSERT OR IGNORE INTO cameras (camera, paused, notify, last_track) VALUES (?, ?, ?, ?)"
    ),
    "SELECT * FROM outbox": "INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, ?)",
    "SELECT * FROM heat": "INSERT OR IGNORE INTO heat VALUES (?, ?, ?, ?, ?)",
    "SELECT * FROM appearances": "INSERT OR IGNORE INTO appearances VALUES (?, ?, ?)",
    "SELECT * FROM learnt": "INSERT OR IGNORE INTO learnt VALUES (?, ?)",
    "SELECT * FROM deleted": "INSERT OR IGNORE INTO deleted VALUES (?)",
}


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def repair(folder: Folder) -> str:
    """Returns what to tell the user."""
    draft, kept = folder.path / "repairing", folder.path / time.strftime("damaged-%Y%m%d-%H%M%S")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(0o700)
    uri = f"{(folder.path / DATABASE).absolute().as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True)) as old, closing(open_for_writing(draft)) as new:
        old.row_factory, old.text_factory = sqlite3.Row, lambda text: text.decode(errors="replace")
        for query, statement in _COPIES.items():
            new.executemany(statement, _readable(old, query))
        new.execute("CREATE TEMP TABLE starred (seq)")
        for event in map(dict, _events(old)):
            # The triggers count an event's bytes as starred only when it is given its star.
            new.executemany(
                "INSERT INTO starred VALUES (?)", [(event["seq"],)] * (event.pop("starred") == 1)
            )
            names, marks = ", ".join(event), ", ".join("?" * len(event))
            insert = f"INSERT OR IGNORE INTO events ({names}) VALUES ({marks})"
            new.execute(insert, [*event.values()])
        new.executescript(_DERIVE)
        count = new.execute("SELECT count(*) FROM events").fetchone()[0]
    kept.mkdir(0o700, exist_ok=True)
    for path in sorted(folder.path.glob(f"{DATABASE}*"), reverse=True):
        path.replace(kept / path.name)
    (draft / DATABASE).replace(folder.path / DATABASE)
    shutil.rmtree(draft)
    return (
        f"The database was damaged, and has been rebuilt from the {count} events that could be "
        f"read. The damaged file is in {kept}. Check the disk."
    )


def _readable(db: sqlite3.Connection, query: str) -> Iterator[Any]:
    with suppress(sqlite3.DatabaseError):
        yield from db.execute(query)


def _events(db: sqlite3.Connection) -> Iterator[sqlite3.Row]:
    """Yields each event that can be read. Over damage, it takes ever longer steps."""
    seq = failures = 0
    while seq < _LAST_SEQ:
        try:
            row = db.execute("SELECT * FROM events WHERE seq >= ? LIMIT 1", (seq,)).fetchone()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            failures += 1
            seq += 1 << failures // 200
        else:
            if not row:
                return
            yield row
            seq, failures = row["seq"] + 1, 0
