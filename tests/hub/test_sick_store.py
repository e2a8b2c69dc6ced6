"""Whatever befalls the store, the status says so, it heals, and alerts go out meanwhile."""

import asyncio
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest

from passerby.commands.events import events as list_events
from passerby.errors import PasserbyError
from passerby.messages.status import CameraStatus, SiteStatus
from passerby.storage.filters import Filter
from passerby.storage.folder import Folder
from passerby.storage.schema import DATABASE
from passerby.storage.writer import DiskError
from tests.events.scripted import NOON, event, events_of, hand_in, stored, until
from tests.notify.test_webhook import Hook, pictured


@pytest.fixture(autouse=True)
def _in_a_hurry(monkeypatch):
    monkeypatch.setattr("passerby.storage.archive.SWEEP_S", 0.05)
    monkeypatch.setattr("passerby.storage.writer.STALL_S", 0.5)
    monkeypatch.setattr("passerby.notify.outbox.SNAPSHOT_WAIT_S", 0.2)


@pytest.fixture
async def hook():
    hook = await Hook().up()
    yield hook
    await hook.down()


def problems(hub):
    return " ".join(hub.problems)


@pytest.mark.parametrize("made_again", [False, True])
async def test_after_data_dir_is_deleted_events_and_switches_are_stored_there_again(
    folder, made_again
):
    async with events_of(folder) as hub:
        await hand_in(hub, [event(0)])
        await hub.switch("door", paused=True)
        assert len((await hub.archive.read(lambda log: log.page(Filter()))).events) == 1
        await hub.archive.write(lambda _: shutil.rmtree(folder) or (made_again and folder.mkdir()))
        await hand_in(hub, pictured(later := event(9)))
        assert [(each["id"], bool(each["snapshot"])) for each in stored(folder)] == [
            (later.id, True)
        ]
        assert await hub.archive.read(lambda log: log.get(later.id))
        assert "were deleted or replaced" in problems(hub)
        assert Folder(folder).in_use()
    async with events_of(folder) as hub:
        assert hub.paused == {"door"}


async def damaged(folder, table, nth_page):
    """Stores 300 events, the first starred, and zeroes a page of that table or index."""
    async with events_of(folder) as hub:
        await hand_in(hub, [event(n, zones=("porch",), reason="x" * 200) for n in range(300)])
        await hub.archive.write(lambda store: store.star(event(0).id, True))
        await hub.switch("yard", paused=True)
    with closing(sqlite3.connect(folder / DATABASE)) as db:
        pages = db.execute("SELECT pageno FROM dbstat WHERE name = ?", (table,)).fetchall()
    with (folder / DATABASE).open("r+b") as file:
        file.seek((pages[nth_page][0] - 1) * 4096)
        file.write(bytes(4096))


@pytest.mark.parametrize(
    ("table", "page", "least"),
    [("events", 5, 280), ("events", -1, 280), ("events", 0, 0), ("timeline", 0, 300)]
    + [(table, 0, 300) for table in ("outbox", "clock", "counts")],
)
async def test_a_damaged_database_is_rebuilt_and_silences_no_alert(
    folder, hook, table, page, least
):
    await damaged(folder, table, page)
    async with events_of(folder, notify=[{"webhook": hook.url}]) as hub:
        await hand_in(hub, pictured(new := event(999)))
        await until(lambda: new.id in hook.ids)
        try:
            await hub.archive.read(lambda log: list(log.find()))
        except DiskError as error:
            assert "is being repaired" in str(error)
        await until(lambda: "has been rebuilt" in problems(hub) and not hub.archive.backlog.events)
        found = await hub.archive.read(lambda log: list(log.find(Filter(zone="porch"))))
        counts = await hub.archive.read(lambda log: log.counts(Filter(zone="porch"), None))
        assert least <= len(found) == sum(hour["visit"] for hour in counts)
        assert [each["starred"] for each in found[:2]] == [True, False][: len(found)]
        assert hub.paused == {"yard"}
    assert stored(folder)[-1]["id"] == new.id
    assert len(list(folder.glob(f"damaged-*/{DATABASE}"))) == 1


async def test_the_events_command_names_the_damage(folder):
    await damaged(folder, "events", 5)
    with pytest.raises(PasserbyError, match="If the database is damaged"):
        list_events(folder, format="jsonl")


@pytest.mark.parametrize(("sickness", "named"), [("full", "is full"), ("hung", "is not answering")])
async def test_alerts_go_out_once_each_while_the_disk_is_sick(folder, hook, sickness, named):
    notify, healed = [{"webhook": hook.url, "attach_snapshot": True}], threading.Event()

    def limit(pages):
        return lambda store: store.db.execute(f"PRAGMA max_page_count = {pages}").close()

    async with events_of(folder, notify=notify) as hub:
        await hand_in(hub, pictured(earlier := event(0, closed=False)))
        await until(lambda: hook.ids)
        work = limit(1) if sickness == "full" else lambda _: healed.wait(60)
        sickening = asyncio.create_task(hub.archive.writer.run(work))
        await asyncio.sleep(0.05)
        during = [event(n, reason="x" * 9000) for n in (1, 2, 3)]
        number = hub.add([replace(earlier, closed=True), *pictured(*during)])
        await until(lambda: len(hook.ids) == 4 and named in problems(hub))
        assert hub.archive.stored < number
        assert all("snapshot_base64" in body for body in hook.taken)
        healed.set()
        await sickening
        await hub.archive.writer.run(limit(99999))
        await hand_in(hub, pictured(after := event(4)))
        await until(lambda: after.id in hook.ids and not hub.problems)
        assert hub.archive.stored >= number
    assert hook.ids == [each.id for each in (earlier, *during, after)]
    assert len(stored(folder)) == 5


async def test_a_disk_that_hangs_after_storing_an_event_delays_neither_its_alert_nor_a_refusal(
    folder, hook
):
    healed = threading.Event()
    async with events_of(folder, notify=[{"webhook": hook.url}]) as hub:
        await hand_in(hub, [visit := event()])  # It now waits for its snapshot.
        hanging = asyncio.create_task(hub.archive.writer.run(lambda _: healed.wait(60)))
        await until(lambda: hook.ids)
        with pytest.raises(DiskError, match="is not answering"):
            await hub.switch("door", paused=True)
        healed.set()
        await hanging
    assert hook.ids == [visit.id]


async def test_an_event_is_sent_once_though_the_disk_heals_while_it_is_being_sent(folder, hook):
    healed = threading.Event()
    hook.answer = lambda _: healed.set() or asyncio.sleep(0.5, 204)
    async with events_of(folder, notify=[{"webhook": hook.url}]) as hub:
        hanging = asyncio.create_task(hub.archive.writer.run(lambda _: healed.wait(60)))
        hub.add(pictured(visit := event()))
        await hanging
        await until(lambda: hook.ids)
    assert (hook.ids, len(hook.requests)) == ([visit.id], 1)


async def test_a_snapshot_that_cannot_be_read_holds_up_no_alert(folder, hook):
    await hook.down()
    async with events_of(folder, notify=[{"webhook": hook.url}]) as hub:
        await hand_in(hub, pictured(visit := event()))
    (path := hub.archive.folder.media(visit.id, "snapshot")).unlink()
    path.mkdir()
    await hook.up()
    async with events_of(folder, notify=[{"webhook": hook.url}]):
        await until(lambda: hook.ids == [visit.id])


async def test_stopping_on_a_full_disk_still_sends_the_newest_alert(folder, hook):
    async with events_of(folder, notify=[{"webhook": hook.url}]) as hub:
        await hub.archive.write(lambda store: store.db.execute("PRAGMA max_page_count = 1").close())
        hub.add([visit := event(reason="x" * 9000)])
    assert hook.ids == [visit.id]


async def test_garbled_cells_do_not_stop_a_repair(folder):
    await damaged(folder, "counts", 0)
    with closing(sqlite3.connect(folder / DATABASE)) as db, db:
        db.execute("UPDATE events SET zones = CAST(x'fffe' AS TEXT) WHERE seq = 7")
    async with events_of(folder) as hub:
        await hand_in(hub, [event(999)])
        await until(lambda: "rebuilt from the 300 events" in problems(hub))
    assert len(stored(folder)) == 301


async def test_a_disk_below_min_free_gb_is_named(folder, monkeypatch):
    monkeypatch.setattr(Folder, "free_bytes", lambda _: 200 << 20)
    async with events_of(folder, retention={"min_free_gb": 1}) as hub:
        await until(lambda: "retention.min_free_gb" in problems(hub))


async def test_a_restarted_hub_carries_on_the_open_visits_and_faults_of_its_own_site(
    folder, monkeypatch
):
    monkeypatch.setattr("passerby.events.faults.FAULT_S", 0)
    monkeypatch.setattr("passerby.events.faults.RECOVERY_S", 0)
    started_s = time.time() - 60
    old, visit = (event(at_s - NOON, closed=False) for at_s in (started_s - 99, started_s))

    def observe(hub, state):
        hub.observe_status(SiteStatus({"yard": CameraStatus(state)}, {}))

    async with events_of(folder, started_s=started_s) as hub:
        observe(hub, "offline")
        await hand_in(hub, [old, visit])
        shutil.copytree(folder, killed := folder.with_name("as the kill left it"))
    async with events_of(killed, started_s=started_s) as hub:
        observe(hub, "offline")
        await hub.archive.flush()
        assert [bool(each["end"]) for each in stored(killed)] == [True, False, False]
        observe(hub, "live")
        await hub.archive.flush()
        states = [(each["state"], bool(each["end"])) for each in stored(killed)[1:]]
        assert states == [(None, False), ("offline", True), ("live", True)]
