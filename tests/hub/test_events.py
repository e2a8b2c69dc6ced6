import random
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from passerby.messages.events import Media
from passerby.messages.mode import REPLAY
from passerby.messages.status import CameraStatus, SiteStatus
from passerby.storage.filters import Filter
from passerby.storage.folder import Folder
from passerby.storage.heat import read_heat
from passerby.storage.writer import DiskError
from tests.events.scripted import event, events_of, hand_in, person, record, stored, until


async def test_after_kill_9_all_that_was_acknowledged_is_there_and_closed(folder):
    chance, acknowledged = random.Random(4), []
    for _ in range(5):
        command = [sys.executable, "-m", "tests.hub.doomed", folder]
        root = Path(__file__).parents[2]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=root) as hub:
            lines = [hub.stdout.readline() for _ in range(chance.randint(2, 20))]
            time.sleep(chance.uniform(0, 0.02))
            hub.kill()
            lines += hub.stdout.readlines()
        acknowledged += [line.split() for line in lines if line.endswith("\n")]
        found = {e["id"]: e for e in stored(folder)}  # with no site running
        assert all(found[key]["end"] and found[key]["duration_s"] == 2 for key, _ in acknowledged)
    async with events_of(folder):
        found = {e["id"]: e for e in stored(folder)}
    assert all(e["end"] for e in found.values())
    assert len({e["track"] for e in found.values()}) == len(found) >= len(acknowledged) >= 10
    clips = {path.stem: path.read_bytes() for path in folder.rglob("*.mp4")}
    assert clips == {key: key.encode() * 5000 for key, e in found.items() if e["clip"]}
    assert {key for key, _ in acknowledged} <= set(clips)


async def test_visits_of_a_fusion_actor_that_died_end_at_their_last_sighting(folder, monkeypatch):
    monkeypatch.setattr("passerby.events.open_events.AFTER_RESTART_S", 0)
    async with events_of(folder) as hub:
        await hand_in(hub, [event(lasted_s=0, closed=False, track=track) for track in (1, 2)])
        hub.observe("door", [record(7, person(0.2), person(0.8, track=2))], {})
        hub.observe_status(SiteStatus({"door": CameraStatus("live", people=2, restarts=1)}, {}))
        hub.observe("door", [record(9, person(0.8, track=2))], {})
        await until(lambda: stored(folder)[0]["end"])
        assert [(e["duration_s"], bool(e["end"])) for e in stored(folder)] == [
            (7, True),
            (9, False),
        ]


async def test_media_that_overtakes_its_event_waits_for_it(folder):
    visit = event()
    async with events_of(folder) as hub:
        await hand_in(hub, [Media(visit.id, "snapshot", b"picture", 1)])
        await hand_in(hub, [visit])
    assert stored(folder)[0]["snapshot"]


async def test_a_full_disk_is_reported_stops_nothing_and_loses_no_event(folder, monkeypatch):
    monkeypatch.setattr("passerby.storage.archive.SWEEP_S", 0.05)
    events = [event(second, reason="x" * 2000) for second in range(100)]
    async with events_of(folder) as hub:
        await hub.archive.write(lambda store: store.db.execute("PRAGMA max_page_count = 1").close())
        for added in events:
            await hand_in(hub, [added])
        assert len(stored(folder)) < 100
        assert "is full" in hub.problems[0]
        await hub.archive.write(
            lambda store: store.db.execute("PRAGMA max_page_count = 99999").close()
        )
        await until(lambda: not hub.problems)
        assert [e["id"] for e in stored(folder)] == [added.id for added in events]


async def test_clips_leave_the_last_of_the_disk_to_events(folder, monkeypatch):
    monkeypatch.setattr(Folder, "free_bytes", lambda _: 5 << 20)
    async with events_of(folder) as hub:
        await hand_in(hub, [visit := event(), Media(visit.id, "clip", b"video", 1)])
        assert [e["clip"] for e in stored(folder)] == [None]
        assert "is full" in hub.problems[0]


async def test_a_site_starts_even_if_its_store_cannot_be_written_yet(folder, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    async with events_of(folder) as hub:
        await hub.switch("door", paused=True)
    with monkeypatch.context() as patch:
        patch.setattr("passerby.storage.store.open_for_writing", full)
        async with events_of(folder) as hub:
            await hand_in(hub, [event()])
            assert "1 events wait in memory" in hub.problems[0]
            with pytest.raises(DiskError, match="is full"):
                await hub.switch("door", paused=False)
            assert hub.paused == {"door"}
            patch.undo()
            await until(lambda: stored(folder))


async def test_switches_and_track_ids_outlast_a_restart_and_do_not_touch_detect(folder):
    async with events_of(folder) as hub:
        await hub.switch("door", paused=True)
        await hub.switch("door", notify=False)
        hub.observe("door", [record(0, person(0.5, track=41))], {})
    async with events_of(folder, REPLAY) as hub:
        assert (hub.paused, await hub.last_track("door")) == (set(), 0)
    async with events_of(folder) as hub:
        assert (hub.paused, hub.switches("door").notify) == ({"door"}, False)
        assert await hub.last_track("door") == 41


async def test_detecting_the_same_video_again_replaces_its_events_and_no_others(folder, tmp_path):
    async def detect(video, visit):
        async with events_of(folder, REPLAY, cameras={"door": str(video)}) as hub:
            await hand_in(hub, [visit] if visit else [])
        return [e["track"] for e in stored(folder)]

    video = tmp_path / "door.mp4"
    video.write_bytes(b"monday")
    async with events_of(folder) as hub:
        await hand_in(hub, [event(0, track=1)])
    assert await detect(video, event(1, track=2)) == [1, 2]
    assert await detect(video, None) == [1, 2]  # a run that failed before its first record
    assert await detect(shutil.copy(video, tmp_path / "copy.mp4"), event(2, track=3)) == [1, 3]
    video.write_bytes(b"friday")
    assert await detect(video, event(3, track=4)) == [1, 3, 4]


async def test_a_slow_camera_has_a_heat_map_with_its_outages_left_out(folder):
    cameras = {"door": {"source": "sim://empty", "detect_fps": 0.2}}
    async with events_of(folder, cameras=cameras) as hub:
        hub.observe("door", [record(s, person(0.26, 0.51)) for s in (0, 5, 10, 60, 65)], {})
        await hub.archive.save_heat()
        grid = await hub.archive.read(lambda log: read_heat(log.db, "door", Filter().span_ms))
    assert grid.sum() == pytest.approx(15)


async def test_the_heat_map_holds_seconds_at_the_feet_whatever_the_frame_rate(folder):
    async with events_of(folder) as hub:
        hub.observe("door", [record(n / 5, person(0.26, 0.51)) for n in range(51)], {})
        await hub.archive.save_heat()
        hub.observe("door", [record(12 + 2 * n, person(0.26, 0.51)) for n in range(5)], {})
        hub.observe("door", [replace(record(22, person(0.9)), unknown=True)], {})
        await hub.archive.save_heat()
        grid = await hub.archive.read(lambda log: read_heat(log.db, "door", Filter().span_ms))
        old = await hub.archive.read(
            lambda log: read_heat(log.db, "door", Filter(until_s=1).span_ms)
        )
    assert (grid[18, 16], grid.sum(), old.sum()) == pytest.approx((20, 20, 0))
