"""Whether one person has moved, which tells a visitor from a coat on a hook."""

from passerby.detections import Box, share_inside
from passerby.events.geometry import Sighting

SAME_PLACE = 0.65
"""Two boxes that each cover this much of the other are in the same place."""


def same_place(a: Box, b: Box) -> bool:
    return share_inside(a, b) >= SAME_PLACE and share_inside(b, a) >= SAME_PLACE


class Trail:
    """The ends of a run of sightings, and the place where it came to rest."""

    def __init__(self, first: Sighting) -> None:
        self.first = self.last = self.rest = first
        self.moved = False
        self._strayed = False

    def step(self, sighting: Sighting) -> None:
        self.last = sighting
        strays = not same_place(sighting.box, self.rest.box)
        if strays and self._strayed:  # a single odd box is not a move
            self.rest, self.moved, strays = sighting, True, False
        self._strayed = strays

    @property
    def still_s(self) -> float:
        return 0.0 if self._strayed else self.last.pts_s - self.rest.pts_s
