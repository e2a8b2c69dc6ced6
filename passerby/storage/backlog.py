"""What has been handed to the archive and is not on disk yet."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

from passerby.messages.events import MAX_HELD_EVENTS, MAX_HELD_MEDIA_BYTES, Event, Media
from passerby.messages.site import Change, Learnt

MEDIA_WAIT_S = 30.0
"""How long media waits for the disk, or for its event to be stored."""


class Backlog:
    """Normally empty between two writes. While the disk fails it fills, and drops the oldest."""

    def __init__(self) -> None:
        self.events: dict[str, Event] = {}
        self.media: dict[Media, float] = {}
        """Each snapshot and clip, with the time at which it came."""
        self.changes: deque[Change] = deque(maxlen=MAX_HELD_EVENTS)
        self.learnt: Learnt | None = None
        self.lost_events = self.lost_media = 0
        self._came_s: dict[str, float] = {}

    def add(self, items: Iterable[Event | Media], now_s: float) -> None:
        for item in items:
            if isinstance(item, Media):
                self.media[item] = now_s
                continue
            held = self.events.get(item.id, item)
            self.events[item.id] = max(item, held, key=lambda event: (event.seen_s, event.closed))
            self._came_s.setdefault(item.id, now_s)

    def correct(self, changes: Sequence[Change]) -> None:
        """Gives the events that wait their new person, and keeps the changes for those on disk."""
        self.lost_events += max(len(self.changes) + len(changes) - MAX_HELD_EVENTS, 0)
        self.changes += changes
        new = {(change.camera, change.track): change.new for change in changes}
        for key, event in self.events.items():
            if (event.camera, event.track) in new and event.track is not None:
                self.events[key] = replace(event, person=new[event.camera, event.track])

    def remove(self, events: Iterable[Event]) -> None:
        """Keeps any event that has changed since."""
        for event in events:
            if self.events.get(event.id) is event:
                del self.events[event.id], self._came_s[event.id]

    def remove_written(self, changes: Sequence[Change], learnt: Learnt | None) -> None:
        for change in changes:
            if self.changes and self.changes[0] is change:
                self.changes.popleft()
        self.learnt = None if self.learnt is learnt else self.learnt

    def waiting_since(self, before_s: float) -> list[tuple[Event, float]]:
        """Returns the events that came before that time, each with when it did."""
        return [(self.events[key], at_s) for key, at_s in self._came_s.items() if at_s < before_s]

    def snapshot(self, event: str) -> bytes | None:
        return next((m.data for m in self.media if (m.event, m.kind) == (event, "snapshot")), None)

    def trim(self, now_s: float) -> None:
        while len(self.events) > MAX_HELD_EVENTS:
            self.remove([next(iter(self.events.values()))])
            self.lost_events += 1
        size = sum(len(media.data) for media in self.media)
        for media, came_s in list(self.media.items()):
            if size > MAX_HELD_MEDIA_BYTES or came_s < now_s - MEDIA_WAIT_S:
                size -= len(media.data)
                del self.media[media]
                self.lost_media += 1
