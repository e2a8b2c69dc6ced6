"""What cameras, pools and fusion tell each other. A frame is named by its timestamp."""

import math
from dataclasses import dataclass

from passerby.detections import Box, Boxes, Detections, Floats, Image, Region
from passerby.messages.records import Patch

Outlines = tuple[tuple[tuple[float, float], ...], ...]
"""The corners of some areas, in fractions of the picture."""


@dataclass(frozen=True)
class Crop:
    """A part of a picture that is worth a look."""

    region: Region
    person_px: float
    """The longer side of the box that a person there is expected to have."""


@dataclass(frozen=True)
class Tile:
    """A crop, and where it lies in a mosaic."""

    pts_s: float
    crop: Crop
    place: Region
    inner: tuple[bool, bool, bool, bool]
    """Whether the picture goes on beyond the left, top, right and bottom edges."""


@dataclass(frozen=True)
class Mosaic:
    image: Image
    tiles: tuple[Tile, ...]


@dataclass(frozen=True)
class Doubt:
    """A track that needs a second opinion from a pool, as it stood in one frame."""

    pool: str
    track: int
    pts_s: float
    box: Box
    held: bool = False
    """No detector found this box: it is the shape by which the track is held."""


@dataclass(frozen=True)
class Question:
    """What a look asks: about whole frames of a batch, or about tracks in doubt."""

    pool: str
    frames: tuple[float, ...] = ()
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True)
class Look:
    """One call to a replica. It carries all that the replica needs."""

    question: Question
    mosaics: tuple[Mosaic, ...]


@dataclass(frozen=True)
class View:
    """What one pool saw of one frame, in the picture's pixels."""

    pts_s: float
    crops: tuple[Crop, ...]
    """Where it looked."""
    found: Detections
    """The people that it found, with calibrated scores."""
    colours: Floats
    """For each person, the colour of a few bands from head to feet."""
    patches: tuple[Patch, ...] = ()
    """The segmentation's answer."""
    appearances: Floats | None = None
    """The verifier's features for each person."""
    upright_only: bool = False
    """The expert knows only whole, upright people."""


@dataclass(frozen=True)
class Answer:
    views: tuple[View, ...]
    service_s: float
    """The time that the replica took."""
    pixels: int = 0


@dataclass(frozen=True)
class FrameInfo:
    """A frame without its picture."""

    index: int
    pts_s: float
    time_s: float
    size: tuple[int, int]
    """The width and height of the analysed picture."""
    still: bool
    """Nothing has changed since the last look, so this frame needed none."""
    changes: Boxes
    """Where the picture is in motion."""
    remaining_s: float
    """The time until its record is due. Nodes' clocks differ, so no absolute deadline travels."""
    new_scene: bool = False
    """Earlier frames say nothing about this one."""
    shapes: Image | None = None
    """A small mask of what stands out from the empty scene, with its rows packed into bits. None
    if nothing has changed, or if everything has."""


@dataclass(frozen=True)
class Batch:
    """Frames for fusion, and the questions that have been asked about them."""

    stamps: tuple[FrameInfo, ...]
    questions: tuple[Question, ...]
    weights: dict[str, float]
    shown_size: tuple[int, int] | None = None
    """The size of the main picture, where a substream is analysed."""
    layers: bool = False
    max_memory_s: float = math.inf
    """A limit on `fusion.memory_s`. It is 0 where the frames show no motion to go by."""


NO_FRAMES = Batch((), (), {})


@dataclass(frozen=True)
class Heights:
    """A person's usual height in this camera: `at_top + slope × y` for feet on row y."""

    at_top: float
    slope: float

    def __call__(self, feet_y: float) -> float:
        return self.at_top + self.slope * feet_y


@dataclass(frozen=True)
class TrackPosition:
    """Where a track was, and where it was going."""

    track: int
    pts_s: float
    box: Box
    velocity: tuple[float, float]
    """Pixels a second."""
    settled: bool
    """It has been seen often enough that it needs no look while nothing moves."""


@dataclass(frozen=True)
class Steering:
    """What fusion knows that helps the camera choose its next looks."""

    known: tuple[TrackPosition, ...] = ()
    heights: Heights | None = None
    doubts: tuple[Doubt, ...] = ()
    pixels_per_ms: tuple[tuple[str, float], ...] = ()
    """How fast each pool has been answering."""
    steady: bool = False
    """There are people, and they are easy enough to follow from every other frame."""
    masks: Outlines = ()
    masked: tuple[Box, ...] = ()
    """The people who have just been found standing in a mask."""
