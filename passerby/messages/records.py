"""The fused result for one frame, and its line of JSON."""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self

from passerby.detections import Box, Boxes, Detections, Image

FEATURES = 256


def iso_time(time_s: float) -> str:
    """Returns a Unix time as UTC to the millisecond: 2027-01-02T09:15:04.120Z."""
    moment = datetime.fromtimestamp(time_s, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(frozen=True)
class Person:
    box: Box
    score: float
    track: int
    votes: dict[str, float]
    segmentation: float | None
    """None until the segmentation has seen this track."""
    pending: bool = False
    """A second opinion on this track is due, and has not come or timed out yet."""
    statue: bool = False
    """The tracker knows this for something that has stood here before and never moved."""
    fused: float = 0.0
    """What the rule made of the votes, before other frames and the scene had their say."""
    appearance: bytes = field(default=b"", repr=False)
    """FEATURES of the verifier's, and then the colours of the body's bands, a signed byte each.
    It is empty until the verifier has seen this track."""
    person: int | None = None
    """The site-wide id, which the same human has in every camera."""
    at: tuple[float, float] | None = None
    """Metres on the floor."""


@dataclass(frozen=True)
class Patch:
    """The segmentation's confidence, 0 to 255, stretched over a region of the frame."""

    region: Box
    confidence: Image


@dataclass(frozen=True)
class Layers:
    """What went into a record. Only made while a viewer asks for it."""

    experts: dict[str, Detections]
    crops: Boxes
    segmentation: tuple[Patch, ...]


@dataclass(frozen=True)
class Record:
    camera: str
    frame: int
    pts_s: float
    """The time on the camera's timeline, which never goes back, even when a file loops."""
    time_s: float
    """Unix time of the frame's arrival."""
    width: int
    height: int
    people: tuple[Person, ...]
    missing: tuple[str, ...] = ()
    unknown: bool = False
    """No expert answered: `people` are the last known, and their absence means nothing."""
    layers: Layers | None = None

    def above(self, min_score: float) -> Self:
        return replace(self, people=tuple(p for p in self.people if p.score >= min_score))

    def as_dict(self) -> dict[str, Any]:
        return {
            "camera": self.camera,
            "frame": self.frame,
            "pts_s": round(self.pts_s, 3),
            "time": iso_time(self.time_s),
            "width": self.width,
            "height": self.height,
            "missing": self.missing,
            "unknown": self.unknown,
            "people": [_person_as_dict(person) for person in self.people],
        }

    def as_json(self) -> str:
        return json.dumps(self.as_dict())


def _person_as_dict(person: Person) -> dict[str, Any]:
    checked = person.segmentation
    return {
        "box": [round(value, 1) for value in person.box],
        "score": round(person.score, 4),
        "track": person.track,
        "person": person.person,
        "at": person.at and [round(metres, 2) for metres in person.at],
        "votes": {expert: round(vote, 3) for expert, vote in person.votes.items()},
        "segmentation": None if checked is None else round(checked, 3),
    }
