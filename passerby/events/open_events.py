"""Follows open events in the records, which say who is still there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from passerby.events.watcher import LOST_RESTING_S
from passerby.messages.events import Event
from passerby.messages.records import Record

ABANDONED_S = LOST_RESTING_S + 30
"""No watcher leaves an event open and unseen for this long, so its actor must have died."""
AFTER_RESTART_S = 5.0


@dataclass
class _Open:
    event: Event
    seen_s: float
    deadline_s: float


class OpenEvents:
    """Follows open visits and dwells, so that they end at their last sighting come what may."""

    def __init__(self) -> None:
        self._cameras: dict[str, dict[str, _Open]] = {}

    def add(self, events: Iterable[Event], now_s: float) -> None:
        for event in events:
            opened = self._cameras.setdefault(event.camera, {})
            if event.closed or event.kind == "camera":
                opened.pop(event.id, None)
            else:
                opened[event.id] = _Open(event, event.seen_s, now_s + ABANDONED_S)

    def observe(self, camera: str, records: Sequence[Record], now_s: float) -> dict[str, float]:
        """Returns the last sighting of each open event whose person is in the records."""
        if not (opened := self._cameras.get(camera)):
            return {}
        seen_s = {p.track: r.time_s for r in records if not r.unknown for p in r.people}
        blind, sightings = any(record.unknown for record in records), {}
        for key, held in opened.items():
            if held.event.track in seen_s:
                sightings[key] = held.seen_s = max(held.seen_s, seen_s[held.event.track])
            if blind or key in sightings:
                held.deadline_s = now_s + ABANDONED_S
        return sightings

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
