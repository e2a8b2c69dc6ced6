import hashlib
import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from passerby.config.topology import Topology
from passerby.errors import InputError
from passerby.messages.events import Media
from passerby.storage.filters import Filter
from passerby.storage.folder import Folder
from passerby.storage.queries import EventLog
from passerby.storage.schema import DATABASE, MIGRATIONS, open_for_writing
from passerby.storage.store import Store, data_dir_for
from tests.events.scripted import NOON, event, events_of, hand_in, stored


def digests(folder):
    return {
        p.name: hashlib.sha256(p.read_bytes()).digest() for p in folder.iterdir() if p.is_file()
    }


def test_an_event_sent_again_or_out_of_order_is_stored_once_in_its_latest_form(store, folder):
    opened = event(lasted_s=1, closed=False)
    ended = replace(opened, seen_s=NOON + 9, closed=True, zones=("porch",))
    store.add_events([opened, ended, opened, ended, opened])
    (found,) = stored(folder)
    assert (found["end"], found["zone"]) == ("2027-01-04T12:00:09.000Z", "porch")
    store.add_events([replace(ended, seen_s=NOON + 20, closed=False)])  # they came back
    assert [found["end"] for found in stored(folder)] == [None]


def test_an_older_snapshot_never_replaces_a_better_one(store):
    visit = event()
    store.add_events([visit])
    for data, pts_s in ((b"first", 1), (b"best", 2), (b"first", 1)):
        store.add_media(Media(visit.id, "snapshot", data, pts_s))
    assert store.folder.media(visit.id, "snapshot").read_bytes() == b"best"


def test_a_shared_clip_is_stored_once_and_lasts_as_long_as_any_of_its_events(store):
    first, second = event(1), event(2)
    store.add_events([first, second])
    spans = {first.id: (0, 5), second.id: (1, 6), "deleted": (2, 7)}
    store.add_media(Media("deleted", "clip", b"videos", 1, spans))
    paths = [store.folder.media(visit.id, "clip") for visit in (first, second)]
    assert paths[0].samefile(paths[1])
    assert store.media_bytes_added == 6
    store.delete(first.id)
    assert (paths[0].exists(), paths[1].read_bytes()) == (False, b"videos")


def test_a_deleted_event_loses_its_files_and_stays_deleted(store, folder):
    visit = event(closed=False, zones=("porch",))
    store.add_events([visit], lambda _: {"hook"})
    store.add_media(Media(visit.id, "clip", b"video", 1))
    store.delete(visit.id)
    store.add_events([replace(visit, closed=True)])
    store.add_media(Media(visit.id, "snapshot", b"picture", 1))
    assert not [path for path in (folder / "media").rglob("*") if path.is_file()]
    for table in ("events", "timeline", "counts", "outbox"):
        assert not store.db.execute(f"SELECT * FROM {table}").fetchall()


def test_the_repeated_hour_when_clocks_go_back_overwrites_nothing(store, folder):
    madrid = ZoneInfo("Europe/Madrid")
    times = [datetime(2027, 10, 31, 2, 30, fold=fold, tzinfo=madrid).timestamp() for fold in (0, 1)]
    visits = [event(time_s - NOON) for time_s in times]
    store.add_events(visits)
    for number, visit in enumerate(visits):
        store.add_media(Media(visit.id, "clip", bytes([number]), 1))
    assert [store.folder.media(v.id, "clip").read_bytes() for v in visits] == [b"\0", b"\1"]
    with closing(EventLog(folder)) as log:
        hours = [(hour["hour"][11:16], hour["visit"]) for hour in log.counts(Filter(), madrid)]
    assert hours == [("00:00", 1), ("01:00", 1)]


async def test_only_the_owner_can_read_anything(folder):
    before = os.umask(0)
    try:
        async with events_of(folder) as hub:
            await hand_in(hub, [visit := event(), Media(visit.id, "clip", b"video", 1)])
            hub.archive.folder.webhook_secret()
            modes = {path.name: path.stat().st_mode & 0o77 for path in [folder, *folder.rglob("*")]}
    finally:
        os.umask(before)
    assert {f"{DATABASE}-wal", f"{visit.id}.mp4", "webhook-secret"} < set(modes)
    assert set(modes.values()) == {0}


async def test_newer_data_is_refused_untouched(folder):
    folder.mkdir()
    open_for_writing(folder, [*MIGRATIONS, "CREATE TABLE future (x)"]).close()
    before = digests(folder)
    with pytest.raises(InputError, match="newer Passerby"):
        async with events_of(folder):
            pass
    with pytest.raises(InputError, match="newer Passerby"):
        EventLog(folder)
    assert digests(folder) == before
    assert not Folder(folder).in_use()


async def test_a_damaged_database_is_named_and_left_alone(folder):
    folder.mkdir()
    (folder / DATABASE).write_bytes(b"not a database" * 100)
    before = digests(folder)
    with pytest.raises(InputError, match="cannot be read"):
        async with events_of(folder):
            pass
    assert digests(folder) == before


def test_a_migration_keeps_the_events_and_one_that_fails_changes_nothing(store, folder):
    store.add_events([event()])
    good = "ALTER TABLE events ADD COLUMN note TEXT"
    with pytest.raises(sqlite3.OperationalError):
        open_for_writing(folder, [*MIGRATIONS, f"{good}; DROP TABLE missing"])
    assert len(stored(folder)) == 1
    with closing(open_for_writing(folder, [*MIGRATIONS, good])) as db:
        assert list(map(tuple, db.execute("SELECT kind, note FROM events"))) == [("visit", None)]
        assert db.execute("PRAGMA user_version").fetchone()[0] == len(MIGRATIONS) + 1


async def test_a_second_site_cannot_use_the_same_folder(folder, monkeypatch):
    monkeypatch.setattr("passerby.storage.folder.LOCK_WAIT_S", 0)
    async with events_of(folder):
        with pytest.raises(InputError, match="in use by another"):
            async with events_of(folder):
                pass


def test_files_caught_by_a_crash_are_put_in_place_or_removed(store, folder):
    listed, unlisted = event(1), event(2)
    store.add_events([listed, unlisted])
    store.add_media(Media(listed.id, "clip", b"video", 1))
    store.folder.remove(listed.id, "clip")
    for visit in (listed, unlisted):
        (folder / "media" / "incoming" / f"{visit.id}.mp4").write_bytes(b"video")
    Store(store.folder).close()
    assert list(folder.rglob("*.mp4")) == [store.folder.media(listed.id, "clip")]


def test_unnamed_topology_files_have_a_store_each_and_a_named_site_keeps_its_own(tmp_path):
    unnamed, named = (Topology(cameras={"a": "sim://empty"}, **n) for n in ({}, {"name": "shop"}))
    paths = [None, tmp_path / "a.yaml", tmp_path / "b.yaml", tmp_path / "c" / ".." / "b.yaml"]
    assert len({data_dir_for(unnamed, path) for path in paths}) == 3
    assert len({data_dir_for(named, path) for path in paths}) == 1


@pytest.mark.parametrize("name", ["..", "../elsewhere", "/etc"])
def test_a_sites_name_cannot_lead_out_of_the_users_data_folder(name):
    default, named = (Topology(cameras={"a": "sim://empty"}, **n) for n in ({}, {"name": name}))
    assert data_dir_for(named).resolve().parent == data_dir_for(default).resolve().parent
