"""For how long one person has kept still."""

from passerby.detections import same_place
from passerby.events.geometry import Sighting


class Trail:
    """The ends of a run of sightings, and the place where it came to rest."""

    def __init__(self, first: Sighting) -> None:
        self.first = self.last = self.rest = first
        self._strayed = False

    def step(self, sighting: Sighting) -> None:
        self.last = sighting
        strays = not same_place(sighting.box, self.rest.box)
        if strays and self._strayed:  # a single odd box is not a move
            self.rest, strays = sighting, False
        self._strayed = strays

    @property
    def still_s(self) -> float:
        return 0.0 if self._strayed else self.last.pts_s - self.rest.pts_s
