"""Decoded frames."""

from dataclasses import dataclass
from typing import Protocol

from passerby.detections import Image, Region


class Picture(Protocol):
    """A picture as a player shows it: turned upright, with square pixels."""

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

    def bgr(self, region: Region | None = None, size: tuple[int, int] | None = None) -> Image:
        """Returns a region (by default, all), scaled to a width and height.

        Only it is converted.
        """
        ...

    def grey(self, size: tuple[int, int]) -> Image:
        """Returns the whole picture's brightness, reduced to a width and height."""
        ...


@dataclass(frozen=True)
class Frame:
    index: int
    """Counts the source's frames from 0, and restarts when a file loops."""
    pts_s: float
    """The time on the camera's timeline, which only rises."""
    time_s: float
    """Unix time of arrival."""
    picture: Picture
    alone: bool = False
    """A photograph, which other frames say nothing about."""
