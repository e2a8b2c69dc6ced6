"""Records of people who do as a test says, and events and sites made to order."""

import asyncio
import math
from contextlib import asynccontextmanager

from passerby.config.cameras import Camera
from passerby.config.topology import Topology
from passerby.events.watcher import Watcher
from passerby.hub.events import SiteEvents
from passerby.messages.events import Event, event_id
from passerby.messages.mode import LIVE
from passerby.messages.records import Person, Record
from passerby.storage.queries import EventLog

NOON = 1_799_064_000.0
"""Monday 4 January 2027, 12:00 UTC."""
SIZE = 1000
LEFT_HALF = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]
CENTRE_LINE = {"points": [[0.5, 0], [0.5, 1]]}


def person(x, y=0.7, track=1, score=0.9, height=0.3, pending=False, size=SIZE):
    """Someone whose feet are at x and y, in fractions of the picture."""
    box = (x - height / 6, y - height, height / 3, height)
    return Person(tuple(size * value for value in box), score, track, {}, None, pending)


def record(pts_s, *people, start_s=NOON, size=SIZE, **more):
    return Record("door", round(pts_s * 5), pts_s, start_s + pts_s, size, size, people, **more)


class Stage:
    """Plays records to a watcher, and keeps the last form of each event."""

    def __init__(self, time_zone="UTC", start_s=NOON, **settings):
        self.camera = Camera(source="sim://empty", **settings)
        self.watcher = Watcher("door", self.camera, time_zone, 0.5)
        self.events, self.updates, self.cuts = {}, [], []
        self.pts_s, self._start_s = 0.0, start_s

    def show(self, *people, seconds=None, step_s=None, **more):
        step_s = step_s or 1 / self.camera.detect_fps
        for _ in range(round(seconds / step_s) if seconds else 1):
            self.note(
                self.watcher.update(record(self.pts_s, *people, start_s=self._start_s, **more))
            )
            self.pts_s = round(self.pts_s + step_s, 6)

    def walk(self, start, end, seconds, beside=(), **traits):
        steps = round(seconds * self.camera.detect_fps)
        for step in range(steps):
            self.show(person(start + (end - start) * step / (steps - 1), **traits), *beside)

    def note(self, changes):
        self.updates += changes.events
        self.events |= {event.id: event for event in changes.events}
        self.cuts += changes.cuts

    def of(self, kind):
        return [event for event in self.events.values() if event.kind == kind]


def event(second=0.0, kind="visit", camera="door", lasted_s=5.0, closed=True, track=1, **more):
    start_s = NOON + second
    key = event_id(start_s, camera, kind, track)
    return Event(
        key,
        kind,
        camera,
        start_s,
        start_s + lasted_s,
        closed,
        track=track,
        **more,
    )


def site(folder, **sections):
    cameras = {"door": {"source": "sim://empty", "zones": {"porch": {"points": LEFT_HALF}}}}
    return Topology.model_validate({"cameras": cameras, "data_dir": folder, **sections})


@asynccontextmanager
async def events_of(folder, mode=LIVE, started_s=math.inf, **sections):
    hub = SiteEvents(site(folder, **sections), mode, started_s)
    await hub.start()
    try:
        yield hub
    finally:
        await hub.stop()


async def hand_in(events, items):
    """Hands items to the hub's events, and returns when they are on disk or have failed to be."""
    events.add(items)
    await events.archive.flush()


def stored(folder, wanted=None):
    log = EventLog(folder)
    try:
        return list(log.find(wanted))
    finally:
        log.close()


async def until(condition, patience_s=60):
    async with asyncio.timeout(patience_s):
        while not condition():
            await asyncio.sleep(0.02)
