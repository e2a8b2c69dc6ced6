"""A camera's `floor` points, and the `map` section."""

from itertools import combinations
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from passerby.config.section import Fraction, LocalPath, Section

Metres = Annotated[float, Field(ge=-100_000, le=100_000)]
FloorPoint = tuple[Fraction, Fraction, Metres, Metres]
"""A place in the picture, and the same place on the floor."""

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_FLAT = 1e-3  # a triangle's doubled area over its longest side squared, below which it is a line


def _turn(corners: tuple[complex, ...]) -> int:
    """Returns 1 or -1 for the way in which three points turn, or 0 if they lie on a line."""
    a, b, c = corners
    area = ((b - a).conjugate() * (c - a)).imag
    longest = max(abs(b - a), abs(c - a), abs(c - b))
    return 0 if abs(area) <= _FLAT * longest**2 else 1 if area > 0 else -1


def _spans_a_floor(points: tuple[FloorPoint, ...]) -> tuple[FloorPoint, ...]:
    """A camera keeps or reverses the turn of all triangles on the floor alike."""
    if not points:
        return points
    if len(points) < 4:
        raise ValueError(f"has {len(points)} of the 4 points that it needs. Add more")
    crossed = False
    for four in combinations(points, 4):
        turns = {
            _turn(tuple(complex(*point[:2]) for point in three))
            * _turn(tuple(complex(*point[2:]) for point in three))
            for three in combinations(four, 3)
        }
        if turns in ({1}, {-1}):
            return points
        crossed |= 0 not in turns
    if crossed:
        raise ValueError("no camera could see the points in this order. Check for two swapped")
    raise ValueError("needs 4 points of which no 3 lie on one line. Move one of them")


def _is_image(path: Path) -> Path:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise ValueError(f"is not a picture. Use a file that ends in {', '.join(IMAGE_SUFFIXES)}")
    return path


Floor = Annotated[tuple[FloorPoint, ...], Field(max_length=100), AfterValidator(_spans_a_floor)]


class Map(Section):
    image: Annotated[LocalPath, AfterValidator(_is_image)]
    """A plan of the site. Metres run right and down from its top left corner."""
    width_m: float = Field(gt=0, le=100_000)
    """The width of the whole picture on the ground."""
