"""The envelopes that carry a camera's work to fusion and on to the hub, and what comes back."""

import math
from typing import Self

from passerby.messages.events import Cut, Event, Media
from passerby.messages.looks import Batch, Question, Steering
from passerby.messages.records import Record
from passerby.messages.status import Health
from passerby.messages.wire import message


@message
class CameraStats:
    """How a camera is doing. The counts run from its actor's start."""

    health: Health = Health()
    frames: int = 0
    """Analysed, whether or not they needed a look."""
    shed: int = 0
    damaged: int = 0
    reconnects: int = 0
    decoder: str = ""
    node: str = ""
    moved: int = 0
    """Those of `frames` that were not still."""
    cpu_s: float = 0.0
    """The camera actor's, to which fusion adds its own."""
    uncut: int = 0
    """Snapshots and clips that could not be made."""


@message
class Reply:
    """What became of a look."""

    question: Question
    answer: bytes = b""
    """The replica's Answer, still packed. Empty if there will be none."""
    taken_s: float = 0.0
    refused: bool = False
    """No replica had room for it."""


@message
class CameraUpdate:
    """From a camera to its fusion actor."""

    batch: Batch
    replies: tuple[Reply, ...] = ()
    """To this batch's questions, and to earlier ones."""
    stats: CameraStats = CameraStats()
    media: tuple[Media, ...] = ()
    held_s: float = 0.0
    """Since the batch's looks went out."""
    closing: bool = False
    """No frame follows: visits end, and the feedback waits until the hub has everything."""
    topology: bytes = b""
    """The camera's Topology, pickled, once after each edit."""


@message
class Feedback:
    steering: Steering = Steering()
    cuts: tuple[Cut, ...] = ()
    waiting_pts_s: float = math.inf
    """Of the oldest frame that still waits for an answer."""
    due_in_s: float = math.inf
    """Until that frame's deadline."""


@message
class Usage:
    """What some looks took of a pool."""

    looks: int = 0
    frames: int = 0
    service_s: float = 0.0
    waited_s: float = 0.0
    """Queued or travelling."""
    late: int = 0
    """Those of `looks` whose answer came after its frames' records."""
    failed: int = 0
    """Those of `looks` that got no answer."""
    unanswered: int = 0
    """Looks whose deadline has passed, and whose answer may yet come."""
    refused: int = 0
    """Looks that found no replica with room."""

    def __add__(self, other: Self) -> Self:
        return type(self)(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@message
class Report:
    """From a fusion actor to the hub."""

    camera: str
    worker: str
    """Tells this pair of actors from those that ran the camera before."""
    stats: CameraStats
    records: tuple[Record, ...]
    ages_s: tuple[float, ...]
    """How long ago each record's frame arrived, by the camera's clock."""
    kept: tuple[Event | Media, ...]
    """Sent again until the hub has acknowledged them."""
    occupancy: dict[str, int]
    usage: dict[str, Usage]
    late: int
    dropped: int
    """Records, events and media that were lost while the hub was away."""
