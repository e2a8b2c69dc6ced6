"""Events, and the requests and files that give them pictures."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal

from passerby.config.events import Kind
from passerby.detections import Box

MediaKind = Literal["snapshot", "clip"]

MAX_HELD_EVENTS, MAX_HELD_MEDIA_BYTES = 10_000, 64 << 20
"""What an actor holds in memory while these cannot be stored."""


def event_id(start_s: float, *identity: object) -> str:
    """Returns the start in milliseconds and a digest of what tells the event from others, in
    hex."""
    digest = hashlib.blake2s(repr(identity).encode(), digest_size=5).hexdigest()
    return f"{round(start_s * 1000):011x}{digest}"


@dataclass(frozen=True)
class Event:
    """Something that a user is told about. A later one with the same id replaces it."""

    id: str
    kind: Kind
    camera: str
    start_s: float
    """Unix time, as is `seen_s`."""
    seen_s: float
    """The last sighting, which is the end once the event is closed."""
    closed: bool = False
    zones: tuple[str, ...] = ()
    """A visit's zones in the order entered, a dwell's zone, or a crossing's line."""
    track: int | None = None
    score: float | None = None
    pts_s: float | None = None
    """The start on the camera's timeline: in a recording, seconds from its beginning."""
    direction: str | None = None
    """A crossing's: `in` or `out`."""
    state: str | None = None
    """A camera event's: what the camera's state became."""
    reason: str | None = None
    person: int | None = None
    """The hub adds this, and a visit's appearance."""
    appearance: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class Cut:
    """Asks the camera for an event's snapshot or clip."""

    event: str
    kind: MediaKind
    pts_s: float | None
    """The snapshot's frame, or the clip's start. None is the last that the camera sent."""
    end_s: float = 0.0
    """The clip's end. A later cut for the same event moves it."""
    box: Box | None = None
    """The person in the snapshot, in fractions of the picture."""


@dataclass(frozen=True)
class Media:
    event: str
    kind: MediaKind
    data: bytes
    pts_s: float
    """Of two snapshots of one event, the later is the better."""
    spans: dict[str, tuple[float, float]] | None = field(default=None, hash=False)
    """Where several events share a clip: each one's start and end in it, in seconds."""


@dataclass(frozen=True)
class EventChanges:
    events: tuple[Event, ...] = ()
    """New or changed."""
    cuts: tuple[Cut, ...] = ()
