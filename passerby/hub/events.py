"""The hub's side of events: stores them, follows them, and has them delivered."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import structlog

from passerby.config.topology import Topology
from passerby.errors import InputError, PasserbyError
from passerby.events.faults import FaultWatch
from passerby.events.open_events import OpenEvents, TrackIds
from passerby.messages.events import Cut, Event, Media
from passerby.messages.records import Record
from passerby.messages.status import SiteStatus
from passerby.notify.notifier import Notifier
from passerby.storage.backlog import Backlog
from passerby.storage.folder import Folder
from passerby.storage.heat import Heat, save_heat
from passerby.storage.queries import EventLog, Stored
from passerby.storage.replays import Recordings
from passerby.storage.retention import Sweeper
from passerby.storage.store import Store, Switches, data_dir_for
from passerby.storage.writer import DiskError, Writer
from passerby.tasks import keep_running

T = TypeVar("T")

TICK_S = 0.5
"""How often open events' last sightings are stored, for the sake of a crash."""
SWEEP_S = 15.0
LAST_SWEEP_S = 1.0

log = structlog.get_logger()


class SiteEvents:
    """With `live=False`, for recorded video, it never notifies and ignores the switches, and its
    events replace those of an earlier run on the same video."""

    def __init__(self, topology: Topology, *, live: bool) -> None:
        self.folder = Folder(data_dir_for(topology))
        self._topology, self._live = topology, live
        self._writer = Writer(self.folder)
        self._notifier = Notifier(self._writer, self.switch)
        self._backlog, self._open, self._tracks = Backlog(), OpenEvents(), TrackIds()
        self._faults, self._heat = FaultWatch(), Heat()
        self._flushing = asyncio.Lock()
        self._reader = ThreadPoolExecutor(1, "events")
        self._log: EventLog | None = None
        self._sweeper: Sweeper | None = None
        self._disk_problem: str | None = None
        self._recordings = Recordings()
        self._restarts: dict[str, int] = {}
        self._cuts: dict[str, tuple[Cut, ...]] = {}
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def paused(self) -> frozenset[str]:
        return frozenset(c for c, now in self._notifier.present.items() if now.switches.paused)

    @property
    def problems(self) -> tuple[str, ...]:
        backlog, disk = self._backlog, self._disk_problem
        if disk:
            disk += (
                f" Detection goes on; {len(backlog.events)} events wait in memory, and "
                f"{backlog.lost_events} events and {backlog.lost_media} pictures or clips are lost."
            )
        found = (disk, self._sweeper and self._sweeper.problem, *self._notifier.problems)
        return tuple(problem for problem in found if isinstance(problem, str))

    async def start(self) -> None:
        """Locks `data_dir`. Raises InputError if it is in use, unusable or from a newer release."""
        try:
            await self._writer.start()
            await self._open_store()
        except InputError:
            await self._writer.stop()
            raise
        except DiskError as error:
            self._note_disk(error)
        if self._live:
            await asyncio.to_thread(self._recall)
            await self._notifier.apply(self._topology)
        else:
            await asyncio.to_thread(self._recordings.recognise, self._topology.cameras)
        self._tasks = [keep_running(self._tick), keep_running(self._tidy)]

    async def stop(self) -> None:
        if not self._tasks:
            return
        async with self._flushing:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)
        self._tasks = []
        await self.add([*self._open.abandoned(math.inf), *self._faults.close(time.time())])
        await self._notifier.stop()
        with suppress(DiskError, TimeoutError):
            await self._writer.run(lambda store: store.set_last_tracks(self._tracks.highest))
            await self.save_heat()
            await asyncio.wait_for(self._sweep(), LAST_SWEEP_S)
        if self._log:
            await self.read(EventLog.close)
        self._reader.shutdown()
        await self._writer.stop()

    async def apply(self, topology: Topology) -> None:
        """Takes up an edited topology, but for its `data_dir`."""
        self._topology = topology
        if self._live:
            await self._notifier.apply(topology)

    async def add(self, items: Sequence[Event | Media]) -> None:
        """Returns when the items are on disk or, if that fails, held in memory and reported."""
        self._accept(items)
        await self._flush()

    def observe(self, camera: str, records: Sequence[Record], occupancy: Mapping[str, int]) -> None:
        """Takes a camera's records, filtered by score, and the number of people in each zone."""
        self._recordings.begun.add(camera)
        if settings := self._topology.cameras.get(camera):  # an edit may just have removed it
            self._heat.observe(camera, records, settings.detect_fps)
        self._open.observe(camera, records, time.monotonic())
        if self._live:
            self._tracks.note(camera, max((p.track for r in records for p in r.people), default=0))
            if self._notifier.present[camera].observe(records, dict(occupancy)):
                self._notifier.refresh(camera)

    def observe_status(self, status: SiteStatus) -> None:
        if not self._live:
            return
        for name, camera in status.cameras.items():
            if camera.restarts > self._restarts.get(name, 0):
                self._open.restarted(name, time.monotonic())
            self._restarts[name] = camera.restarts
            now, known = self._notifier.present[name], camera.people is not None
            if (now.state, now.known) != (camera.state, known):
                now.state, now.known = camera.state, known
                self._notifier.refresh(name)
        events = self._faults.observe(status, time.monotonic(), time.time())
        self._accept(events)
        for event in events:
            if not event.closed or event.state == "live":
                cuts = Cut(event.id, "snapshot", None), Cut(event.id, "clip", None)
                self._cuts[event.camera] = cuts

    def take_cuts(self, camera: str) -> tuple[Cut, ...]:
        """What the camera should cut for its latest `camera` event."""
        return self._cuts.pop(camera, ())

    async def last_track(self, camera: str) -> int:
        """At least the highest track id that the camera has ever shown; 0 for recorded video."""
        if not self._live:
            return 0
        self._tracks.note(camera, 0)
        await self._flush()
        return self._tracks.highest[camera]

    def switches(self, camera: str) -> Switches:
        return self._notifier.present[camera].switches

    async def switch(self, camera: str, **changes: bool) -> Switches:
        """Sets `paused`, `notify` or both, for good. Raises DiskError if that cannot be stored."""
        async with self._flushing:
            switches = replace(self.switches(camera), **changes)
            await self._writer.run(lambda store: store.set_switches(camera, switches))
            self._notifier.present[camera].switches = switches
        self._notifier.refresh(camera)
        return switches

    async def read(self, query: Callable[[EventLog], T]) -> T:
        """Runs a query on a thread and connection of its own, so that it delays no write."""

        def run() -> T:
            self._log = self._log or EventLog(self.folder.path)
            return query(self._log)

        if not self._sweeper:
            raise DiskError(self._disk_problem)
        return await asyncio.wrap_future(self._reader.submit(run))

    async def write(self, change: Callable[[Store], T]) -> T:
        return await self._writer.run(change)

    async def delete(self, event: Stored) -> None:
        """Removes an event for good, its picture in Home Assistant's next update included."""
        await self.write(lambda store: store.delete(event["id"]))
        self._notifier.present[event["camera"]].snapshot = b""

    async def save_heat(self) -> None:
        await self._writer.run(self._recordings.replace_earlier_runs)
        warmth = self._heat.take()
        await self._writer.run(lambda store: save_heat(store, warmth, self._recordings.prints))

    async def _open_store(self) -> None:
        retention = self._topology.retention
        self._sweeper = await self._writer.run(lambda store: Sweeper(store, retention))

    def _recall(self) -> None:
        """Reads without the writer, so that a paused camera stays paused on a full disk too."""
        with suppress(PasserbyError), closing(EventLog(self.folder.path)) as stored:
            for camera, (switches, track) in stored.camera_states().items():
                self._notifier.present[camera].switches = switches
                self._tracks.note(camera, track)

    def _accept(self, items: Sequence[Event | Media]) -> None:
        events = [item for item in items if isinstance(item, Event)]
        self._recordings.begun.update(event.camera for event in events)
        self._open.add(events, time.monotonic())
        self._backlog.add(items, time.monotonic())

    async def _flush(self) -> None:
        async with self._flushing:
            try:
                if not self._sweeper:
                    await self._open_store()
                await self._write_events()
                await self._write_media()
            except DiskError as error:
                self._note_disk(error)
            self._backlog.trim(time.monotonic())

    async def _write_events(self) -> None:
        events, tracks = list(self._backlog.events.values()), self._tracks.due()
        seen_s = self._open.take_sightings() | dict.fromkeys(self._faults.open_ids(), time.time())

        def write(store: Store) -> None:
            self._recordings.replace_earlier_runs(store)
            store.add_events(events, self._notifier.audience, self._recordings.prints)
            store.note_sightings(seen_s)
            store.set_last_tracks(tracks)

        if events or tracks or seen_s:
            await self._writer.run(write)
            self._tracks.stored(tracks)
        for event in events:
            if self._backlog.events.get(event.id) is event:
                del self._backlog.events[event.id]
        if events:
            self._notifier.wake()

    async def _write_media(self) -> None:
        for held in list(self._backlog.media):
            media = held[0]
            if row := await self._writer.run(partial(Store.add_media, media=media)):
                self._backlog.media.remove(held)
                if media.kind == "snapshot" and row["kind"] != "camera":
                    self._notifier.present[row["camera"]].snapshot = media.data
                    self._notifier.refresh(row["camera"])
                    self._notifier.wake()

    def _note_disk(self, error: DiskError) -> None:
        if not self._disk_problem:
            log.error("cannot store events", reason=str(error))
        self._disk_problem = str(error)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(TICK_S)
            await self.add(self._open.abandoned(time.monotonic()) if self._live else ())

    async def _tidy(self) -> None:
        while True:
            try:
                await self._sweep()  # first, since on a full disk it may make room
                await self.save_heat()
                await self._writer.run(Store.require_room)
                if not self._backlog.events:
                    self._disk_problem = None
            except DiskError as error:
                self._note_disk(error)
            await asyncio.sleep(SWEEP_S)

    async def _sweep(self) -> None:
        if sweeper := self._sweeper:
            sweeper.retention = self._topology.retention
            while await self._writer.run(lambda _: sweeper.sweep()):
                pass
