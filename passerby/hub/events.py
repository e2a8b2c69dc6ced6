"""The hub's side of events: it follows open ones and camera faults, and passes all of them on."""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from passerby.config.topology import Topology
from passerby.events.faults import FaultWatch
from passerby.events.open_events import OpenEvents
from passerby.messages.events import Cut, Event, Media
from passerby.messages.mode import Mode
from passerby.messages.records import Record
from passerby.messages.status import SiteCount, SiteStatus
from passerby.notify.notifier import Notifier
from passerby.storage.archive import Archive
from passerby.storage.queries import Stored
from passerby.storage.store import Switches
from passerby.tasks import Notices, keep_running

TICK_S = 0.5
"""How often open events' last sightings are stored, for the sake of a crash."""
FLUSH_S = 2.0


class SiteEvents:
    def __init__(self, topology: Topology, mode: Mode, started_s: float = math.inf) -> None:
        """Open events that were seen since `started_s` were left by a hub that died, and go on."""
        self._topology, self._serves = topology, mode.serves
        self._notices, self._switching = Notices(), asyncio.Lock()
        self.archive = Archive(topology, self._notices, started_s, replay=not mode.serves)
        self._notifier = Notifier(self.archive, self.switch, self._notices)
        self._open, self._faults = OpenEvents(), FaultWatch()
        self._restarts: dict[str, int] = {}
        self._cuts: dict[str, tuple[Cut, ...]] = {}

    @property
    def paused(self) -> frozenset[str]:
        return frozenset(name for name, each in self.archive.switches.items() if each.paused)

    @property
    def problems(self) -> tuple[str, ...]:
        return (*self.archive.problems, *self._notifier.problems, *self._notices)

    async def start(self) -> None:
        """Locks `data_dir`. Raises InputError if it is in use, unusable or from a newer release."""
        still_open = await self.archive.start(self._notifier)
        self._open.add(still_open, time.monotonic())
        self._faults.adopt(still_open)
        await self.take_up(self._topology)
        self._task = keep_running(self._tick, self._notices)

    async def stop(self) -> None:
        self._task.cancel()
        self.add([*self._open.abandoned(math.inf), *self._faults.close(time.time())])
        await self._flush_if_quick()
        await self._notifier.stop()
        await self.archive.stop()

    async def take_up(self, topology: Topology) -> None:
        """Takes up an edited topology, except for its `data_dir`."""
        self._topology, self.archive.retention = topology, topology.retention
        if self._serves:
            await self._notifier.take_up(topology)

    def add(self, items: Sequence[Event | Media]) -> int:
        """Returns a number, which `archive.stored` reaches when the items are on disk."""
        self._open.add((item for item in items if isinstance(item, Event)), time.monotonic())
        return self.archive.add(items)

    def observe(self, camera: str, records: Sequence[Record], occupancy: Mapping[str, int]) -> None:
        """Takes a camera's records, filtered by score, and the number of people in each zone."""
        if settings := self._topology.cameras.get(camera):  # An edit may just have removed it.
            self.archive.observe(camera, records, settings.detect_fps)
        self.archive.sightings |= self._open.observe(camera, records, time.monotonic())
        if self._notifier.cameras[camera].observe(records, dict(occupancy)):
            self._notifier.refresh(camera)

    def observe_status(self, status: SiteStatus) -> None:
        for name, camera in status.cameras.items():
            if camera.restarts > self._restarts.get(name, 0):
                self._open.restarted(name, time.monotonic())
            self._restarts[name] = camera.restarts
            now, known = self._notifier.cameras[name], camera.people is not None
            if (now.state, now.known) != (camera.state, known):
                now.state, now.known = camera.state, known
                self._notifier.refresh(name)
        self._notifier.count(SiteCount(status.people, status.unseen, status.people_today))
        events = self._faults.observe(status, time.monotonic(), time.time())
        self.add(events)
        for event in events:
            if not event.closed or event.state == "live":
                cuts = Cut(event.id, "snapshot", None), Cut(event.id, "clip", None)
                self._cuts[event.camera] = cuts

    def take_cuts(self) -> dict[str, tuple[Cut, ...]]:
        """Returns what each camera should cut for its latest `camera` event."""
        cuts, self._cuts = self._cuts, {}
        return cuts

    async def last_track(self, camera: str) -> int:
        """Returns at least the highest track id that the camera has shown; 0 for recorded video."""
        self.archive.tracks.note(camera, 0)
        await self._flush_if_quick()
        return self.archive.tracks.highest.get(camera, 0)

    def switches(self, camera: str) -> Switches:
        return self.archive.switches.get(camera, Switches())

    async def switch(self, camera: str, **changes: bool) -> Switches:
        """Sets `paused`, `notify` or both, for good. Raises DiskError if that cannot be stored."""
        async with self._switching:
            await self._flush_if_quick()  # Events from before go by the switches from before.
            switches = replace(self.switches(camera), **changes)
            dropped = await self.archive.write(lambda store: store.set_switches(camera, switches))
            self.archive.switches[camera] = switches
        if not switches.notify:
            self._notifier.on_notify_off(camera, dropped)
        self._notifier.refresh(camera)
        return switches

    async def delete(self, event: Stored) -> None:
        """Removes an event for good, with its picture in Home Assistant."""
        await self.archive.write(lambda store: store.delete(event["id"]))
        self._notifier.on_event_deleted(event["camera"], event["id"])

    async def _flush_if_quick(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.archive.flush(), FLUSH_S)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(TICK_S)
            self.add(self._open.abandoned(time.monotonic()) if self._serves else ())
            self.archive.sightings |= dict.fromkeys(self._faults.open_ids(), time.time())
            self.archive.tick()
