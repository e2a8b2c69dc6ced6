"""What the records say between two events: who is still there, and how far track ids have got."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from passerby.events.watcher import LOST_RESTING_S
from passerby.messages.events import Event
from passerby.messages.records import Record

ABANDONED_S = LOST_RESTING_S + 30
"""No watcher leaves an event open and unseen for this long, so its actor must have died."""
AFTER_RESTART_S = 5.0
TRACKS_AHEAD = 1000
"""Ids are stored this far ahead of their use, so that none is given twice after a crash."""


@dataclass
class _Open:
    event: Event
    seen_s: float
    deadline_s: float


class OpenEvents:
    """Follows open visits and dwells, so that they end at their last sighting come what may."""

    def __init__(self) -> None:
        self._cameras: dict[str, dict[str, _Open]] = {}
        self._unsaved: dict[str, float] = {}

    def add(self, events: Iterable[Event], now_s: float) -> None:
        for event in events:
            opened = self._cameras.setdefault(event.camera, {})
            if event.closed or event.kind == "camera":
                opened.pop(event.id, None)
            else:
                opened[event.id] = _Open(event, event.seen_s, now_s + ABANDONED_S)

    def observe(self, camera: str, records: Sequence[Record], now_s: float) -> None:
        if not (opened := self._cameras.get(camera)):
            return
        seen_s = {p.track: r.time_s for r in records if not r.unknown for p in r.people}
        blind = any(record.unknown for record in records)
        for key, held in opened.items():
            if held.event.last_track in seen_s:
                self._unsaved[key] = held.seen_s = max(held.seen_s, seen_s[held.event.last_track])
            if blind or held.event.last_track in seen_s:
                held.deadline_s = now_s + ABANDONED_S

    def restarted(self, camera: str, now_s: float) -> None:
        """One of the camera's actors is new. Events that its records do not bear out will end."""
        for held in self._cameras.get(camera, {}).values():
            held.deadline_s = min(held.deadline_s, now_s + AFTER_RESTART_S)

    def abandoned(self, now_s: float) -> list[Event]:
        """Closes the events that nobody else will."""
        return [
            replace(held.event, seen_s=held.seen_s, closed=True)
            for opened in self._cameras.values()
            for held in opened.values()
            if held.deadline_s <= now_s
        ]

    def take_sightings(self) -> dict[str, float]:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved


class TrackIds:
    """Each camera's highest track id, and the higher one that is stored for it."""

    def __init__(self) -> None:
        self.highest: dict[str, int] = {}
        self._stored: dict[str, int] = {}

    def note(self, camera: str, track: int) -> None:
        self.highest[camera] = max(self.highest.get(camera, 0), track)

    def due(self) -> dict[str, int]:
        """What should be stored now, to stay ahead."""
        return {
            camera: track + TRACKS_AHEAD
            for camera, track in self.highest.items()
            if self._stored.get(camera, 0) - track < TRACKS_AHEAD / 2
        }

    def stored(self, tracks: dict[str, int]) -> None:
        self._stored |= tracks
