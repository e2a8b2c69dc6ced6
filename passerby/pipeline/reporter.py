"""Turns a camera's records into events, and holds both until the hub takes them."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable

from passerby.config.topology import Topology
from passerby.events.masks import apply_masks
from passerby.events.watcher import Watcher
from passerby.messages.events import Cut, Event, EventChanges, Media
from passerby.messages.records import Record
from passerby.messages.reports import CameraStats, Report, Usage

MAX_RECORDS = 600
MAX_EVENTS = 10_000
MAX_MEDIA_BYTES = 64 << 20
REPLAY_REPORT_S = 0.5  # for the progress bar and the scaling of the pools


class Reporter:
    def __init__(self, camera: str, worker: str, topology: Topology) -> None:
        self.usage: dict[str, Usage] = defaultdict(Usage)
        self._name, self._worker = camera, worker
        self._camera = topology.cameras[camera]
        self._watcher = Watcher(
            camera, self._camera, topology.time_zone, topology.min_score(camera)
        )
        self._records: deque[Record] = deque(maxlen=MAX_RECORDS)
        self._events: dict[str, Event] = {}
        self._media: list[Media] = []
        self._cuts: list[Cut] = []
        self._recorded_s = self._reported_s = time.monotonic()
        self._dropped = 0

    @property
    def is_worth_a_call(self) -> bool:
        """For a replay, whose records are in no hurry, and must stay well within the bounds."""
        return (
            len(self._records) >= MAX_RECORDS / 4
            or len(self._events) >= MAX_EVENTS / 4
            or bool(self._media)
            or time.monotonic() - self._reported_s >= REPLAY_REPORT_S
        )

    def configure(self, topology: Topology) -> None:
        self._camera = topology.cameras[self._name]
        self._watcher.configure(self._camera, topology.time_zone, topology.min_score(self._name))

    def add(self, records: Iterable[Record]) -> None:
        for record in (apply_masks(record, self._camera) for record in records):
            self._dropped += len(self._records) == MAX_RECORDS
            self._records.append(record)
            self._note(self._watcher.update(record))
            self._recorded_s = time.monotonic()

    def idle(self) -> None:
        self._note(self._watcher.idle(time.monotonic() - self._recorded_s))

    def close(self) -> None:
        self._note(self._watcher.close())

    def keep(self, media: Iterable[Media]) -> None:
        self._media += media
        while sum(len(each.data) for each in self._media) > MAX_MEDIA_BYTES:
            self._media.remove(max(self._media, key=lambda each: len(each.data)))
            self._dropped += 1

    def take_cuts(self) -> tuple[Cut, ...]:
        cuts, self._cuts = tuple(self._cuts), []
        return cuts

    def take_report(self, stats: CameraStats, late: int) -> Report:
        now_s, self._reported_s = time.time(), time.monotonic()
        report = Report(
            self._name,
            self._worker,
            stats,
            tuple(self._records),
            tuple(now_s - record.time_s for record in self._records),
            (*self._events.values(), *self._media),
            self._watcher.occupancy,
            dict(self.usage),
            late,
            self._dropped,
        )
        for held in (self._records, self._events, self._media, self.usage):
            held.clear()
        return report

    def put_back(self, report: Report, *, maybe_written: bool) -> None:
        """The hub did not acknowledge a report. Records that it may have written are let go."""
        held = [*(() if maybe_written else report.records), *self._records]
        self._dropped += len(report.records) + len(self._records) - min(len(held), MAX_RECORDS)
        self._records = deque(held, maxlen=MAX_RECORDS)
        events = {each.id: each for each in report.kept if isinstance(each, Event)}
        self._events = events | self._events
        self.keep(each for each in report.kept if isinstance(each, Media))

    def _note(self, changes: EventChanges) -> None:
        self._cuts += changes.cuts
        for event in changes.events:
            if len(self._events) < MAX_EVENTS or event.id in self._events:
                self._events[event.id] = event
            else:
                self._dropped += 1
