"""Where one person stands, in plain floats: for a few points, they beat NumPy by far."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from passerby.detections import Box
from passerby.messages.records import Person, Record

Point = tuple[float, float]

EDGE = 0.015
"""Of the picture. Feet are kept this far inside it, so that an outline drawn by hand to the
picture's edge holds someone whom that edge cuts off."""


class Sighting(NamedTuple):
    """A person in one record, in fractions of the picture, which outlast a change of its size."""

    pts_s: float
    time_s: float
    track: int
    score: float
    box: Box
    aspect: float
    """The picture's width over its height."""

    @classmethod
    def of(cls, person: Person, record: Record) -> Self:
        x, y, width, height = person.box
        across, down = record.width, record.height
        box = (x / across, y / down, width / across, height / down)
        return cls(record.pts_s, record.time_s, person.track, person.score, box, across / down)

    @property
    def feet(self) -> Point:
        return feet_of(self.box)

    @property
    def edges(self) -> int:
        """How many of the picture's edges cut the person off."""
        x, y, width, height = self.box
        return (x < EDGE) + (y < EDGE) + (x + width > 1 - EDGE) + (y + height > 1 - EDGE)


def feet_of(box: Box) -> Point:
    """Returns where the person in a box stands. Both are in fractions of the picture."""
    x, y, width, height = box
    return min(max(x + width / 2, EDGE), 1 - EDGE), min(max(y + height, EDGE), 1 - EDGE)


def inside(point: Point, outline: Sequence[Point]) -> bool:
    """Whether a point is inside an outline, by the even-odd rule."""
    x, y = point
    within = False
    for (ax, ay), (bx, by) in _sides(outline):
        if (ay > y) != (by > y) and x < ax + (y - ay) * (bx - ax) / (by - ay):
            within = not within
    return within


def locate(point: Point, start: Point, end: Point, aspect: float) -> tuple[float, float]:
    """Returns a point's place along a segment (0 to 1 between its ends), and its signed distance
    from the segment's line in picture heights: positive to the right of one that points down."""
    dx, dy = (end[0] - start[0]) * aspect, end[1] - start[1]
    x, y = (point[0] - start[0]) * aspect, point[1] - start[1]
    length = math.hypot(dx, dy) or 1e-9
    return (x * dx + y * dy) / length**2, (x * dy - y * dx) / length


def near(point: Point, outline: Sequence[Point], reach: float, aspect: float) -> bool:
    """Whether a point is within `reach` picture heights of an outline."""
    for start, end in _sides(outline):
        along, across = locate(point, start, end, aspect)
        to_corner = math.hypot((point[0] - start[0]) * aspect, point[1] - start[1])
        if (abs(across) if 0 < along < 1 else to_corner) <= reach:
            return True
    return False


def _sides(outline: Sequence[Point]) -> Iterator[tuple[Point, Point]]:
    return zip(outline, (*outline[1:], outline[0]), strict=True)
