from collections import Counter

import pytest

from passerby.config.events import Retention
from passerby.messages.events import Media
from passerby.storage.retention import DAY_S, GB, Sweeper
from passerby.storage.store import Store
from tests.events.scripted import NOON, event, stored


class Clocks:
    wall_s, steady_s = NOON, 0.0

    def sweeper(self, store, **settings):
        retention = Retention(**{"min_free_gb": 0, **settings})
        return Sweeper(store, retention, lambda: self.wall_s, lambda: self.steady_s)

    def run(self, days):
        self.wall_s += days * DAY_S
        self.steady_s += days * DAY_S


def fill(store, camera, count, first=0):
    events = [event(first + number, camera=camera) for number in range(count)]
    store.add_events(events)
    for added in events:
        store.add_media(Media(added.id, "snapshot", bytes(600), 1))
        store.add_media(Media(added.id, "clip", bytes(9000), 1))
    return events


def sweep(sweeper):
    while sweeper.sweep():
        pass


def kept(folder):
    """For each camera, its events and its clips. Checks that the files agree."""
    events = stored(folder)
    files = sum(bool(e["clip"]) + bool(e["snapshot"]) for e in events)
    assert files == sum(path.is_file() for path in (folder / "media").rglob("*"))
    clips = Counter(e["camera"] for e in events if e["clip"])
    return {name: (n, clips[name]) for name, n in Counter(e["camera"] for e in events).items()}


def test_clips_expire_before_events_for_any_camera_ever_stored_and_stars_stay(store, folder):
    clocks = Clocks()
    sweeper = clocks.sweeper(store, days=30, clip_days=7)
    store.star(fill(store, "since-renamed", 3)[0].id, True)
    clocks.run(8)
    sweep(sweeper)
    fill(store, "door", 2)
    assert kept(folder) == {"since-renamed": (3, 1), "door": (2, 2)}
    clocks.run(23)
    sweep(sweeper)
    assert kept(folder) == {"since-renamed": (1, 1), "door": (2, 0)}


@pytest.mark.parametrize("jump_days", [31, 3650, -3650])
@pytest.mark.parametrize("restart", [False, True])
def test_a_jump_of_the_clock_deletes_nothing(store, folder, jump_days, restart):
    clocks = Clocks()
    sweeper = clocks.sweeper(store)
    fill(store, "door", 2)
    for days in (jump_days, -jump_days):
        clocks.wall_s += days * DAY_S
        sweeper = clocks.sweeper(store) if restart else sweeper
        sweep(sweeper)
        assert kept(folder) == {"door": (2, 2)}


def test_a_site_that_runs_only_by_day_ages_its_events_by_night_too(store, folder):
    clocks = Clocks()
    clocks.sweeper(store)
    fill(store, "door", 1)
    for day in range(1, 32):
        clocks.wall_s += DAY_S
        restarted = Store(store.folder)
        sweep(clocks.sweeper(restarted))
        restarted.close()
        assert len(stored(folder)) == (day <= 30)


def test_a_busy_camera_loses_its_own_clips_and_then_its_own_events(store, folder):
    fill(store, "quiet", 2)
    busy = fill(store, "busy", 60, first=10)
    store.star(busy[0].id, True)
    sweep(Clocks().sweeper(store, max_gb=125_000 / GB))
    assert kept(folder) == {"quiet": (2, 2), "busy": (60, 5)}
    sweep(Clocks().sweeper(store, max_gb=60_000 / GB))
    assert kept(folder) == {"quiet": (2, 2), "busy": (31, 1)}
    assert [e["id"] for e in stored(folder)[2:]] == [e.id for e in busy[:1] + busy[30:]]


def test_stars_that_fill_the_store_are_reported_and_leave_room_for_new_events(store, folder):
    for starred in fill(store, "door", 12):
        store.star(starred.id, True)
    fill(store, "yard", 1)
    sweeper = Clocks().sweeper(store, max_gb=110_000 / GB)
    sweep(sweeper)
    assert kept(folder) == {"door": (12, 12), "yard": (1, 1)}
    assert "Unstar" in sweeper.problem


def test_on_a_disk_that_something_else_filled_new_clips_replace_old_and_no_more(store, folder):
    fill(store, "door", 10)
    store.media_bytes_added = 0
    sweeper = Clocks().sweeper(store, min_free_gb=10**9)
    sweep(sweeper)
    assert kept(folder) == {"door": (10, 10)}
    fill(store, "door", 3, first=10)
    sweep(sweeper)
    assert kept(folder) == {"door": (13, 9)}
