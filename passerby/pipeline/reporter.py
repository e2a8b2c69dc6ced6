"""Holds a camera's records until the hub has them, and its events until the hub has stored them."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

from passerby.messages.events import MAX_HELD_EVENTS, MAX_HELD_MEDIA_BYTES, Event, Media
from passerby.messages.records import Record
from passerby.messages.reports import CameraStats, Receipt, Report, Usage

MAX_RECORDS = 600


class Reporter:
    def __init__(self, camera: str, worker: str) -> None:
        self.usage: dict[str, Usage] = defaultdict(Usage)
        self.occupancy: dict[str, int] = {}
        self.late = 0
        self._camera, self._worker = camera, worker
        self._records: deque[Record] = deque(maxlen=MAX_RECORDS)
        self._events: dict[str, Event] = {}
        self._media: list[Media] = []
        self._unstored: deque[tuple[Receipt, Report]] = deque()
        """What the hub holds only in memory, and would take with it if it died."""
        self._hub: str | None = None
        self._dropped = self._lost = 0
        """The records, and the events and media, that will never reach the hub."""
        self._forgotten = 0
        """Unstored events and media with no copy left here, which are lost if the hub dies."""

    @property
    def is_filling(self) -> bool:
        """Whether it is time for a report, however lately the last one went."""
        records, events = len(self._records) / MAX_RECORDS, len(self._events) / MAX_HELD_EVENTS
        return max(records, events) >= 1 / 4 or bool(self._media)

    @property
    def has_unsent_events(self) -> bool:
        return bool(self._events or self._media)

    def add(
        self, records: Sequence[Record], events: Iterable[Event], media: Iterable[Media]
    ) -> None:
        self._dropped += max(len(self._records) + len(records) - MAX_RECORDS, 0)
        self._records += records
        for event in events:
            if len(self._events) < MAX_HELD_EVENTS or event.id in self._events:
                self._events[event.id] = event
            else:
                self._lost += 1
        self._media += media
        while sum(len(each.data) for each in self._media) > MAX_HELD_MEDIA_BYTES:
            self._media.remove(max(self._media, key=lambda each: len(each.data)))
            self._lost += 1

    def take_report(self, stats: CameraStats, time_s: float) -> Report:
        """Empties the reporter. `time_s` is the Unix time, by which the records' ages are told."""
        report = Report(
            self._camera,
            self._worker,
            stats,
            tuple(self._records),
            tuple(time_s - record.time_s for record in self._records),
            tuple(self._events.values()),
            tuple(self._media),
            self.occupancy,
            dict(self.usage),
            self.late,
            self._dropped,
            self._lost,
        )
        for held in (self._records, self._events, self._media, self.usage):
            held.clear()
        return report

    def acknowledge(self, report: Report, receipt: Receipt | None) -> None:
        """Takes the hub's answer to a report, or None if it gave none."""
        records = list(report.records) if receipt is None else []
        if receipt is None and self._hub:  # A hub that died with them may have written them.
            self._dropped, records = self._dropped + len(records), []
        again = [report] if receipt is None else []
        if self._hub != (hub := receipt.hub if receipt else None):
            again = [sent for _, sent in self._unstored] + again
            self._hub, self._lost, self._forgotten = hub, self._lost + self._forgotten, 0
            self._unstored.clear()
        if records or again:
            self._put_back(records, again)
        if receipt:
            self._keep_unstored(report, receipt)

    def _put_back(self, records: list[Record], reports: list[Report]) -> None:
        records += self._records
        events = [event for sent in reports for event in sent.events] + [*self._events.values()]
        self._records.clear()
        self._events.clear()
        self.add(records, events, (media for sent in reports for media in sent.media))

    def _keep_unstored(self, report: Report, receipt: Receipt) -> None:
        unstored = self._unstored
        if report.events or report.media:
            unstored.append((receipt, replace(report, records=(), ages_s=())))
        while unstored and unstored[0][0].number <= receipt.stored:
            unstored.popleft()
            self._forgotten = 0
        while (
            sum(len(sent.events) for _, sent in unstored) > MAX_HELD_EVENTS
            or sum(len(each.data) for _, sent in unstored for each in sent.media)
            > MAX_HELD_MEDIA_BYTES
        ):
            _, oldest = unstored.popleft()
            self._forgotten += len(oldest.events) + len(oldest.media)
