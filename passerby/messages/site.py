"""What the hub and the site tracker tell each other. Places in a picture are fractions of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from passerby.config.floor import FloorPoint
from passerby.detections import Box

Point = tuple[float, float]


class Sighting(NamedTuple):
    track: int
    person: int
    """The id that the track's records have at present."""
    box: Box
    appearance: bytes = b""


class SiteFrame(NamedTuple):
    """Who was in one camera's picture at one moment."""

    camera: str
    time_s: float
    aspect: float
    """The picture's width over its height."""
    sightings: tuple[Sighting, ...]


class Change(NamedTuple):
    """A track belongs to another person than was thought, from that time on."""

    camera: str
    track: int
    old: int
    new: int
    since_s: float


@dataclass(frozen=True)
class Overlap:
    """Two cameras see the same floor."""

    first: str
    second: str
    homography: tuple[float, ...]
    """Takes the first's picture to the second's, row by row."""
    lag_s: float = 0.0
    """How much later the second camera shows the same moment."""
    area: tuple[Point, ...] = ()
    """The outline, in the first's picture, of where both have seen the same feet."""
    evidence: float = 0.0
    """About how many standard deviations it is from a coincidence."""


@dataclass(frozen=True)
class Ground:
    """A camera's view of the floor, as estimated from the heights of those who walk on it."""

    homography: tuple[float, ...]
    """Takes the picture to rough metres from the camera's foot."""
    walked: tuple[Point, ...]
    """The outline of where it has seen feet."""


@dataclass(frozen=True)
class Transits:
    """How long people have lately taken from one camera to another."""

    start: str
    end: str
    times_s: tuple[float, ...]


@dataclass(frozen=True)
class Learnt:
    """What the site tracker keeps across restarts. It is about cameras, and about no person."""

    overlaps: tuple[Overlap, ...] = ()
    grounds: dict[str, Ground] = field(default_factory=dict)
    transits: tuple[Transits, ...] = ()


@dataclass(frozen=True)
class SiteSetup:
    floors: dict[str, tuple[FloorPoint, ...]]
    """Every camera, with its `floor` points if it has any."""
    learnt: Learnt = field(default_factory=Learnt)


@dataclass(frozen=True)
class SiteRequest:
    frames: tuple[SiteFrame, ...]
    setup: SiteSetup | None = None
    """Starts the tracker afresh."""


@dataclass(frozen=True)
class SiteReply:
    changes: tuple[Change, ...] = ()
    learnt: Learnt | None = None
    """None unless there is something new to keep."""
    moved: tuple[tuple[str, str], ...] = ()
    """Cameras whose learnt overlap has just stopped holding."""
    disagreeing: tuple[tuple[str, str], ...] = ()
    """Cameras whose `floor` points put the same walkers in different places."""
