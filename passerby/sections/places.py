"""Zones, lines and masks. Points are fractions of the picture."""

from pydantic import Field

from passerby.sections.section import Fraction, Section

Point = tuple[Fraction, Fraction]


class Zone(Section):
    points: tuple[Point, ...] = Field(min_length=3, max_length=100)
    dwell_s: float | None = Field(None, gt=0)
    """Report anyone who stays this long."""


class Line(Section):
    points: tuple[Point, Point]


class Mask(Section):
    points: tuple[Point, ...] = Field(min_length=3, max_length=100)
