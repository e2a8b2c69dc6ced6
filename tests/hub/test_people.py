import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from benchmarks.site.simulated import Pinhole, wanderer
from passerby.config.topology import Topology
from passerby.errors import PasserbyError
from passerby.hub import people as module
from passerby.hub.people import SitePeople
from passerby.messages.status import CameraStatus
from passerby.site.tracker import SiteTracker
from passerby.storage.people import read_learnt
from passerby.tasks import Notices
from tests.events.scripted import event, events_of, hand_in, stored, until

CAMERAS = Pinhole("north"), Pinhole("east", 100)
WALKERS = [wanderer(seed, 0, 60) for seed in range(2)]
SEEING = {camera.name: CameraStatus("live", people=2) for camera in CAMERAS}


class Tracker:
    """The real tracker, which can be made to die."""

    def __init__(self):
        self.calls, self.is_dead, self._tracker = 0, False, None

    async def __call__(self, request):
        self.calls += 1
        if self.is_dead:
            self._tracker = None
            raise PasserbyError("The site tracker failed")
        self._tracker = SiteTracker(request.setup) if request.setup else self._tracker
        return self._tracker.update(request.frames)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    for name in ("BATCH_S", "RETRY_S"):
        monkeypatch.setattr(module, name, 0)


@asynccontextmanager
async def following(folder, **sections):
    cameras = {camera.name: {"source": "sim://empty", "floor": camera.floor} for camera in CAMERAS}
    people = SitePeople(Topology(cameras=cameras, **sections), Notices(), live=True)
    tracker = Tracker()
    async with events_of(folder) as events:
        task = asyncio.create_task(people.follow(tracker, events.archive))
        try:
            yield people, tracker, events
        finally:
            task.cancel()


def show(people, start_s, end_s, walkers=WALKERS):
    records = [people.label(list(camera.film(walkers, end_s, start_s))) for camera in CAMERAS]
    for each in records:
        people.observe(each)
    return records


async def test_two_views_of_two_people_count_two_and_their_stored_visits_are_corrected(folder):
    async with following(folder) as (people, tracker, events):
        await hand_in(events, [people.stamp(event(camera=name)) for name in SEEING])
        assert len({visit["person"] for visit in stored(folder)}) == 2
        show(people, 0, 4)
        await until(lambda: tracker.calls)
        await events.archive.flush()
        assert people.count(SEEING)[:2] == (2, ())
        assert len({visit["person"] for visit in stored(folder)}) == 1
        assert set((await events.archive.read(read_learnt)).grounds) == set(SEEING)


async def test_a_camera_that_cannot_see_makes_a_lower_bound_and_none_an_unknown(folder):
    async with following(folder) as (people, _, _):
        show(people, 0, 4)
        assert people.count(SEEING | {"east": CameraStatus("offline")})[:2] == (2, ("east",))
        assert people.count(dict.fromkeys(SEEING, CameraStatus())).people is None


async def test_records_go_on_while_the_tracker_is_dead_and_people_keep_their_ids(folder):
    async with following(folder) as (people, tracker, _):
        show(people, 0, 4)
        await until(lambda: tracker.calls)
        tracker.is_dead = True
        ids = [person.person for person in show(people, 4, 5)[0][-1].people]
        await until(lambda: people.problems)
        assert "being restarted" in people.problems[0]
        assert people.count(SEEING).people is None
        tracker.is_dead = False
        show(people, 5, 8)
        await until(lambda: not people.problems)
        assert [[p.person for p in view[-1].people] for view in show(people, 8, 9)] == [ids, ids]


async def test_no_call_is_made_while_nobody_is_in_view(folder):
    async with following(folder) as (people, tracker, events):
        show(people, 0, 1)
        show(people, 1, 2, walkers=[])
        await until(lambda: tracker.calls)
        show(people, 2, 60, walkers=[])
        await hand_in(events, [event()])
        assert (tracker.calls, people.count(SEEING).people) == (1, 0)


async def test_one_key_turns_it_all_off(folder):
    async with following(folder, reidentify=False) as (people, tracker, events):
        person = show(people, 0, 4)[0][-1].people[0]
        visit = replace(event(), camera="north")
        await hand_in(events, [visit])
        assert (person.person, person.at, people.stamp(visit)) == (None, None, visit)
        assert (tracker.calls, people.count(SEEING).people) == (0, None)


async def test_a_missing_plan_is_named(folder):
    async with following(folder, map={"image": folder / "plan.png", "width_m": 9}) as (people, *_):
        assert "plan.png cannot be read" in people.problems[0]
