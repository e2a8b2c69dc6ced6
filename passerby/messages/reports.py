"""What a camera tells fusion, what fusion tells the hub, and what comes back."""

import math
from dataclasses import dataclass, field
from typing import Self

from passerby.messages.events import Cut, Event, Media
from passerby.messages.looks import Batch, Question, Steering
from passerby.messages.records import Record
from passerby.messages.status import Health


@dataclass(frozen=True)
class CameraStats:
    """How a camera is doing. The counts run from its actor's start."""

    health: Health = field(default_factory=Health)
    frames: int = 0
    """How many frames were analysed, whether or not they needed a look."""
    shed: int = 0
    damaged: int = 0
    reconnects: int = 0
    decoder: str = ""
    moved: int = 0
    """How many of the analysed frames were not still."""
    node: str = ""
    cpu_s: float = 0.0
    """The camera actor's, to which fusion adds its own."""
    uncut: int = 0
    """Snapshots and clips that could not be made."""
    asleep: bool = False
    awake_reason: str = ""


@dataclass(frozen=True)
class Reply:
    """What became of a look."""

    question: Question
    answer: bytes = b""
    """The replica's Answer, still packed. Empty if there will be none."""
    taken_s: float = 0.0
    refused: bool = False
    """No replica had room for it."""


@dataclass(frozen=True)
class CameraUpdate:
    """What a camera sends its fusion actor."""

    batch: Batch
    replies: tuple[Reply, ...] = ()
    """The replies to this batch's questions, and to earlier ones."""
    stats: CameraStats = CameraStats()
    media: tuple[Media, ...] = ()
    version: int = 0
    """The version of the site's topology. When it rises, fusion fetches the new one."""
    held_s: float = 0.0
    """The time since the batch's looks went out."""
    closing: bool = False
    """No frame follows, so visits end, and the feedback waits until the hub has everything."""
    last: bool = False


@dataclass(frozen=True)
class Feedback:
    steering: Steering = field(default_factory=Steering)
    cuts: tuple[Cut, ...] = ()
    waiting_pts_s: float = math.inf
    """The timestamp of the oldest frame that still waits for an answer."""
    due_in_s: float = math.inf
    """The time until that frame's deadline."""
    blind: bool = False
    """A look went unanswered, so what the camera takes as seen may not have been."""


@dataclass(frozen=True)
class Usage:
    """What some looks took of a pool."""

    looks: int = 0
    frames: int = 0
    service_s: float = 0.0
    waited_s: float = 0.0
    """The time that they spent queued or travelling."""
    late: int = 0
    """How many answers came after their frames' records."""
    failed: int = 0
    """How many looks got no answer."""
    unanswered: int = 0
    """Looks whose deadline has passed, and whose answer may yet come."""
    refused: int = 0
    """Looks that found no replica with room."""

    def __add__(self, other: Self) -> Self:
        return type(self)(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Report:
    """What a fusion actor sends the hub."""

    camera: str
    worker: str
    """Tells this pair of actors from those that ran the camera before."""
    stats: CameraStats
    records: tuple[Record, ...]
    ages_s: tuple[float, ...]
    """How long ago each record's frame arrived, by the camera's clock."""
    events: tuple[Event, ...]
    media: tuple[Media, ...]
    occupancy: dict[str, int]
    usage: dict[str, Usage]
    late: int
    dropped: int
    """Records that were lost while the hub was away."""
    lost: int
    """Events, snapshots and clips that were lost while the hub was away."""


@dataclass(frozen=True)
class Receipt:
    """The hub's answer to a report. It comes before the report is on disk."""

    hub: str
    """Differs once the hub has restarted, and so lost what it had not stored."""
    number: int
    stored: int
    """The events and media of all reports up to this number are on disk."""
