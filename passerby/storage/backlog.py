"""What has been handed to the journal and is not on disk yet."""

from collections.abc import Iterable

from passerby.messages.events import Event, Media

MAX_EVENTS = 10_000
MAX_MEDIA_BYTES = 64 << 20
MEDIA_WAIT_S = 30.0
"""Media may overtake its event, since another actor sends it; it waits this long."""


class Backlog:
    """Normally empty between two writes. While the disk fails it fills, and drops the oldest."""

    def __init__(self) -> None:
        self.events: dict[str, Event] = {}
        self.media: list[tuple[Media, float]] = []
        """Each with the time until which it waits."""
        self.lost_events = 0
        self.lost_media = 0

    def add(self, items: Iterable[Event | Media], now_s: float) -> None:
        for item in items:
            if isinstance(item, Media):
                self.media.append((item, now_s + MEDIA_WAIT_S))
                continue
            held = self.events.get(item.id, item)
            self.events[item.id] = max(item, held, key=lambda event: (event.seen_s, event.closed))

    def trim(self, now_s: float) -> None:
        """Call after trying to write, so that the bounds only touch what could not be."""
        while len(self.events) > MAX_EVENTS:
            del self.events[next(iter(self.events))]
            self.lost_events += 1
        size = sum(len(media.data) for media, _ in self.media)
        while self.media and (size > MAX_MEDIA_BYTES or self.media[0][1] < now_s):
            size -= len(self.media.pop(0)[0].data)
            self.lost_media += 1
