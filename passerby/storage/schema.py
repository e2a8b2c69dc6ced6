"""The store's tables, and how a database is opened and brought up to date."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from passerby.errors import InputError

DATABASE = "events.sqlite3"
APPLICATION_ID = int.from_bytes(b"PsBy")
QUARTER_MS = 15 * 60 * 1000
"""Counts are kept by quarter-hours, which add up to the hours of every time zone."""

ROW_BYTES = 400
"""About what an event's rows and index entries take."""
_SIZE = f"({ROW_BYTES} + {{0}}.snapshot_bytes + {{0}}.clip_bytes)"
_OLD, _NEW = _SIZE.format("old"), _SIZE.format("new")
_COUNT = f"""
    INSERT INTO counts VALUES (
        {{0}}.zone, {{0}}.start_ms / {QUARTER_MS}, {{0}}.camera, {{0}}.kind = 'visit',
        {{0}}.kind = 'dwell', {{0}}.direction = 'in', {{0}}.direction = 'out', {{0}}.kind = 'camera'
    ) ON CONFLICT (zone, quarter, camera) DO UPDATE SET
        visits = visits {{1}} excluded.visits, dwells = dwells {{1}} excluded.dwells,
        ins = ins {{1}} excluded.ins, outs = outs {{1}} excluded.outs,
        faults = faults {{1}} excluded.faults"""

MIGRATIONS = (
    f"""
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, camera TEXT NOT NULL,
        start_ms INTEGER NOT NULL, seen_ms INTEGER NOT NULL, closed INTEGER NOT NULL,
        zones TEXT NOT NULL, track INTEGER, score REAL, pts_s REAL, direction TEXT, state TEXT,
        reason TEXT, recording TEXT,
        stored_s REAL NOT NULL,  -- on the store's own clock, which cannot jump
        starred INTEGER NOT NULL DEFAULT 0,
        snapshot_bytes INTEGER NOT NULL DEFAULT 0, snapshot_pts_s REAL,
        clip_bytes INTEGER NOT NULL DEFAULT 0,  -- its share, where events have one file
        clip_span TEXT
    );
    CREATE INDEX events_open ON events (seq) WHERE NOT closed;
    CREATE INDEX events_starred ON events (start_ms) WHERE starred;
    CREATE INDEX events_expendable ON events (camera) WHERE NOT starred;
    CREATE INDEX events_with_clips ON events (camera) WHERE clip_bytes > 0 AND NOT starred;
    CREATE INDEX events_replayed ON events (camera, recording) WHERE recording IS NOT NULL;

    -- Each event stands here once under the zone '', and once under each of its own, so that any
    -- mix of filters is a few index ranges.
    CREATE TABLE timeline (
        zone TEXT, camera TEXT, kind TEXT, start_ms INTEGER, seq INTEGER, direction TEXT NOT NULL,
        PRIMARY KEY (zone, camera, kind, start_ms, seq)
    ) WITHOUT ROWID;
    CREATE TABLE counts (
        zone TEXT, quarter INTEGER, camera TEXT,
        visits INTEGER, dwells INTEGER, ins INTEGER, outs INTEGER, faults INTEGER,
        PRIMARY KEY (zone, quarter, camera)
    ) WITHOUT ROWID;
    CREATE TABLE cameras (
        camera TEXT PRIMARY KEY, paused INTEGER NOT NULL DEFAULT 0,
        notify INTEGER NOT NULL DEFAULT 1, last_track INTEGER NOT NULL DEFAULT 0,
        bytes INTEGER NOT NULL DEFAULT 0, starred_bytes INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
    CREATE TABLE outbox (
        receiver TEXT, seq INTEGER, queued_s REAL NOT NULL, refusals INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (seq, receiver)
    ) WITHOUT ROWID;
    CREATE INDEX outbox_order ON outbox (receiver, refusals, seq);
    CREATE TABLE heat (
        camera TEXT, hour INTEGER, recording TEXT, stored_s REAL NOT NULL, cells BLOB NOT NULL,
        PRIMARY KEY (camera, hour, recording)
    );
    CREATE INDEX heat_age ON heat (stored_s);
    CREATE TABLE deleted (id TEXT NOT NULL UNIQUE);
    CREATE TABLE clock (age_s REAL NOT NULL, time_s REAL NOT NULL);
    INSERT INTO clock VALUES (0, 0);

    CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
        INSERT INTO cameras (camera, bytes) VALUES (new.camera, {_NEW})
            ON CONFLICT (camera) DO UPDATE SET bytes = bytes + excluded.bytes;
    END;
    CREATE TRIGGER event_resized AFTER UPDATE OF snapshot_bytes, clip_bytes, starred ON events BEGIN
        UPDATE cameras SET bytes = bytes + {_NEW} - {_OLD},
            starred_bytes = starred_bytes + new.starred * {_NEW} - old.starred * {_OLD}
            WHERE camera = new.camera;
    END;
    CREATE TRIGGER event_removed AFTER DELETE ON events BEGIN
        UPDATE cameras SET bytes = bytes - {_OLD},
            starred_bytes = starred_bytes - old.starred * {_OLD} WHERE camera = old.camera;
        DELETE FROM timeline WHERE zone IN (SELECT '' UNION SELECT value FROM json_each(old.zones))
            AND camera = old.camera AND kind = old.kind AND start_ms = old.start_ms
            AND seq = old.seq;
        DELETE FROM outbox WHERE seq = old.seq;
    END;
    CREATE TRIGGER counted AFTER INSERT ON timeline BEGIN {_COUNT.format("new", "+")}; END;
    CREATE TRIGGER uncounted AFTER DELETE ON timeline BEGIN
        {_COUNT.format("old", "-")};
        DELETE FROM counts WHERE visits + dwells + ins + outs + faults = 0
            AND (zone, quarter, camera) = (old.zone, old.start_ms / {QUARTER_MS}, old.camera);
    END;
    """,
    f"""
    CREATE INDEX events_long ON events (seen_ms, start_ms) WHERE seen_ms - start_ms > {QUARTER_MS};
    ALTER TABLE events ADD COLUMN person INTEGER;
    CREATE INDEX events_by_person ON events (person) WHERE person IS NOT NULL;
    CREATE TABLE appearances (seq INTEGER PRIMARY KEY, camera TEXT NOT NULL, data BLOB NOT NULL);
    CREATE TRIGGER appearance_removed AFTER DELETE ON events BEGIN
        DELETE FROM appearances WHERE seq = old.seq;
    END;
    CREATE TABLE learnt (only INTEGER PRIMARY KEY CHECK (only = 1), data BLOB NOT NULL);
    """,
)
"""Script n takes a database from version n to n + 1. Never edit one that has been released."""


def stored_version(folder: Path, known: int = len(MIGRATIONS)) -> int:
    """Returns the version of the folder's database, or 0 with none. Leaves every file as it is."""
    path = folder / DATABASE
    if not path.exists():
        return 0
    try:
        with closing(_read_only(folder, lasting=False)) as db:
            version: int = db.execute("PRAGMA user_version").fetchone()[0]
            application: int = db.execute("PRAGMA application_id").fetchone()[0]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL):
            raise
        raise InputError(
            f"data_dir: {path} cannot be read ({error}). Check its owner; if it is damaged, "
            "restore it from a backup or move it away to start afresh."
        ) from error
    if version and application != APPLICATION_ID:
        raise InputError(f"data_dir: {path} is another program's. Choose another data_dir.")
    if version > known:
        raise InputError(
            f"data_dir: {path} was written by a newer Passerby (version {version}; this one reads "
            f"up to {known}), and was left untouched. Upgrade, or choose another data_dir."
        )
    return version


def open_for_writing(folder: Path, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    """Creates or migrates the database. Each migration happens wholly or not at all."""
    version = stored_version(folder, len(migrations))
    (folder / DATABASE).touch(0o600)  # SQLite gives its other files the same mode
    db = sqlite3.connect(folder / DATABASE, check_same_thread=False)
    try:
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA secure_delete = ON")  # A deleted appearance is overwritten.
        for number, script in enumerate(migrations[version:], version + 1):
            db.executescript(
                f"BEGIN; {script}; PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {number}; COMMIT"
            )
    except sqlite3.Error:
        db.close()
        raise
    return db


def open_for_reading(folder: Path) -> sqlite3.Connection:
    """Works beside a running site. A folder with no database reads as an empty one.

    One of version 1 is read as it is: its events lack only `person`.
    """
    version = stored_version(folder)
    if not version:
        db = sqlite3.connect(":memory:", check_same_thread=False)
        db.executescript(";".join(MIGRATIONS))
    else:
        db = _read_only(folder, lasting=True)
        try:
            db.execute("SELECT * FROM clock").fetchall()
        except sqlite3.OperationalError:  # no room for the log's index, or no right to write it
            db.close()
            db = _read_only(folder, lasting=False)
    db.row_factory = sqlite3.Row
    return db


def _read_only(folder: Path, lasting: bool) -> sqlite3.Connection:
    """One that is not `lasting` sees no later change, and creates no file if the log is empty."""
    path, log = folder.absolute() / DATABASE, folder / f"{DATABASE}-wal"
    mode = "mode=ro" if lasting or (log.exists() and log.stat().st_size) else "immutable=1"
    return sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, check_same_thread=False)
