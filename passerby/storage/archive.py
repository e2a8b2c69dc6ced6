"""The store as the hub uses it. Items are taken at once, and written when the disk allows."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from typing import Protocol, TypeVar

import structlog

from passerby.config.topology import Topology
from passerby.errors import InputError, PasserbyError
from passerby.messages.events import Event, Media
from passerby.messages.records import Record
from passerby.storage.backlog import Backlog
from passerby.storage.folder import Folder
from passerby.storage.heat import Heat, save_heat
from passerby.storage.people import correct_people, save_learnt
from passerby.storage.queries import EventLog
from passerby.storage.replays import Replays
from passerby.storage.retention import Sweeper
from passerby.storage.store import Store, Switches, data_dir_for
from passerby.storage.track_ids import TrackIds
from passerby.storage.writer import DiskError, Writer
from passerby.tasks import Notices, keep_running

T = TypeVar("T")

RETRY_S = 0.5
SWEEP_S = 10.0
STOP_S = 2.0

log = structlog.get_logger()


class Listener(Protocol):
    def audience(self, event: Event) -> set[str]:
        """Returns the keys of the receivers that want an event. Runs on the writer's thread."""

    def on_events_stored(self, events: Sequence[Event]) -> None: ...

    def on_snapshot_stored(self, camera: str, event: str, picture: bytes) -> None: ...


class Archive:
    def __init__(
        self, topology: Topology, notices: Notices, started_s: float, *, replay: bool
    ) -> None:
        """A replay ignores switches and track ids, and replaces its videos' earlier events."""
        self.folder, self.retention = Folder(data_dir_for(topology)), topology.retention
        self.writer, self.backlog = Writer(self.folder, notices, started_s), Backlog()
        self.switches: dict[str, Switches] = {}
        self.tracks = TrackIds(used=not replay)
        self.sightings: dict[str, float] = {}
        """When open events were last seen. They are written with whatever is written next."""
        self.stored = self._added = 0
        self._notices, self._started_s = notices, started_s
        self._videos = topology.cameras if replay else {}
        self._heat, self._replays = Heat(), Replays()
        self._flushing, self._news = asyncio.Lock(), asyncio.Event()
        self._reader = ThreadPoolExecutor(1, "events")
        self._log: tuple[EventLog, Store | None] | None = None
        self._sweeper: Sweeper | None = None
        self.failure: str | None = None

    @property
    def problems(self) -> list[str]:
        backlog, disk = self.backlog, self.writer.stall or self.failure
        if disk:
            disk += (
                f" Detection and notifications go on; {len(backlog.events)} events wait in memory, "
                f"and {backlog.lost_events} events and {backlog.lost_media} pictures or clips "
                "are lost."
            )
        return list(filter(None, (disk, self._sweeper.problem if self._sweeper else None)))

    async def start(self, listener: Listener) -> list[Event]:
        """Returns the events that are still open. Raises InputError if `data_dir` is unusable."""
        self._listener = listener
        try:
            await self.writer.start()
        except InputError:
            await self.writer.stop()
            raise
        except DiskError as error:
            self._note(error)
        await asyncio.to_thread(self._replays.recognise, self._videos)
        still_open = [] if self._videos else await asyncio.to_thread(self._recall)
        self._tasks = [keep_running(work, self._notices) for work in (self._keep_up, self._tidy)]
        return still_open

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        with suppress(DiskError, TimeoutError):
            async with asyncio.timeout(STOP_S):
                await self.writer.run(lambda store: store.set_last_tracks(self.tracks.highest))
                await self.save_heat()
                await self._sweep()
        if self.backlog.events:
            log.error("events could not be stored", count=len(self.backlog.events))
        if not self.writer.stall:
            await asyncio.wrap_future(self._reader.submit(self._close_log))
            await self.writer.stop()

    def add(self, items: Sequence[Event | Media]) -> int:
        if items:
            self._replays.begun.update(item.camera for item in items if isinstance(item, Event))
            self.backlog.add(items, time.monotonic())
            self._added += 1
            self._news.set()
        return self._added

    def observe(self, camera: str, records: Sequence[Record], detect_fps: float) -> None:
        self._replays.begun.add(camera)
        self._heat.observe(camera, records, detect_fps)
        self.tracks.note(camera, max((p.track for r in records for p in r.people), default=0))

    def tick(self) -> None:
        """Has the sightings, and whatever else waits, written. Keeps the backlog in its bounds."""
        self.backlog.trim(time.monotonic())
        self._news.set()

    async def flush(self) -> None:
        """Returns when all that was added is on disk or, if that fails, is held and reported."""
        async with self._flushing:
            added = self._added
            try:
                await self._write_events()
                await self._write_media()
            except DiskError as error:
                self._note(error)
            else:
                self.stored = added

    async def read(self, query: Callable[[EventLog], T]) -> T:
        """Runs a query on a thread and connection of its own, so that it delays no write."""

        def run() -> T:
            with self.writer.explaining():
                if not self._log or self._log[1] is not store:
                    self._close_log()
                    self._log = EventLog(self.folder.path), store
                return query(self._log[0])

        if not (store := self.writer.store):
            raise DiskError(self.failure or "The store is being opened. Try again.")
        return await asyncio.wrap_future(self._reader.submit(run))

    async def write(self, change: Callable[[Store], T]) -> T:
        """Raises DiskError if the disk fails, or stalls before the change has had its turn."""
        writing = asyncio.ensure_future(self.writer.run(change))
        try:
            while not (await asyncio.wait([writing], timeout=RETRY_S))[0]:
                if self.writer.stall:
                    raise DiskError(self.writer.stall)
            return writing.result()
        finally:
            writing.cancel()

    async def save_heat(self) -> None:
        await self.write(self._replays.replace_earlier_runs)
        seconds = self._heat.take()
        await self.write(lambda store: save_heat(store, seconds, self._replays.fingerprints))

    def _close_log(self) -> None:
        if self._log:
            self._log[0].close()

    def _recall(self) -> list[Event]:
        """Reads without the writer, so that a paused camera stays paused on a full disk too."""
        with (
            suppress(PasserbyError),
            self.writer.explaining(),
            closing(EventLog(self.folder.path)) as stored,
        ):
            for camera, (switches, track) in stored.camera_states().items():
                self.switches[camera] = switches
                self.tracks.note(camera, track)
            return stored.open_events(self._started_s)
        return []

    def _settle_in(self, store: Store) -> Sweeper:
        """Gives a store that is new, after a deletion or a repair, what the last one held."""
        if not self._sweeper or self._sweeper.store is not store:
            if self._sweeper:
                store.set_last_tracks(self.tracks.ahead())
                for camera, switches in list(self.switches.items()):
                    store.set_switches(camera, switches)
            self._sweeper = Sweeper(store, self.retention)
        self._sweeper.retention = self.retention
        return self._sweeper

    async def _write_events(self) -> None:
        events, tracks = list(self.backlog.events.values()), self.tracks.due()
        seen_s, self.sightings = self.sightings, {}
        changes, learnt = list(self.backlog.changes), self.backlog.learnt

        def write(store: Store) -> None:
            self._settle_in(store)
            self._replays.replace_earlier_runs(store)
            store.add_events(events, self._listener.audience, self._replays.fingerprints)
            store.note_sightings(seen_s)
            store.set_last_tracks(tracks)
            correct_people(store, changes)
            if learnt:
                save_learnt(store, learnt)

        if events or tracks or seen_s or changes or learnt:
            await self.writer.run(write)
            self.backlog.remove_written(changes, learnt)
            self.tracks.stored(tracks)
        if events:
            self.backlog.remove(events)
            self._listener.on_events_stored(events)

    async def _write_media(self) -> None:
        for media in list(self.backlog.media):
            if row := await self.writer.run(partial(Store.add_media, media=media)):
                self.backlog.media.pop(media, None)
                if media.kind == "snapshot" and row["kind"] != "camera":
                    self._listener.on_snapshot_stored(row["camera"], row["id"], media.data)

    def _note(self, error: DiskError) -> None:
        if not self.failure:
            log.error("cannot store events", reason=str(error))
        self.failure = str(error)

    def _note_recovery(self) -> None:
        backlog, self.failure = self.backlog, None
        if backlog.lost_events or backlog.lost_media:
            self._notices.add(
                f"The store works again. It lost {backlog.lost_events} events and "
                f"{backlog.lost_media} pictures or clips while it did not. The log says why."
            )
        backlog.lost_events = backlog.lost_media = 0

    async def _keep_up(self) -> None:
        while True:
            await self._news.wait()
            self._news.clear()
            await self.flush()
            if self.failure:
                await asyncio.sleep(RETRY_S)

    async def _tidy(self) -> None:
        while True:
            try:
                await self._sweep()  # This comes first, since on a full disk it may make room.
                await self.save_heat()
                await self.writer.run(Store.require_room)
                if self.failure and not self.backlog.events:
                    self._note_recovery()
            except DiskError as error:
                self._note(error)
            await asyncio.sleep(SWEEP_S)

    async def _sweep(self) -> None:
        while await self.write(lambda store: self._settle_in(store).sweep()):
            pass
