"""Each camera's tracks as the site tracker holds them, on a clock of ticks that all share."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from passerby.messages.site import SiteFrame
from passerby.site.feet import Feet, feet_of
from passerby.site.homography import Array

TICK_S = 0.2
LONGEST_GAP_S = 3.0  # between two sightings that are joined up; a still scene's are 2 s apart
RECENT_TICKS = 50  # kept for cameras whose records come later
STEPS = 2000  # kept for learning, one a tick for each walker, however long ago they walked
STRIDE = 0.06  # body heights: whoever has come this far in STRIDE_TICKS is walking
STRIDE_TICKS = 4
APPEARANCES = 16  # which reach back to before two tracks swapped their people
PAUSE_S = 4.0  # for which someone who stops still counts as a walker: when they stop is telling


@dataclass(eq=False)
class Trail:
    """One track."""

    camera: str
    track: int
    person: int
    since_s: float
    """Since when it has been that person."""
    first_s: float
    first: Feet
    last_s: float
    last: Feet
    appearances: deque[bytes] = field(default_factory=lambda: deque(maxlen=APPEARANCES))
    """Its latest ones in full view, of which the last is the newest."""
    walked_s: float = -math.inf
    searches: int = 0
    """How often it has been looked for among those who had gone."""


class Stance(NamedTuple):
    """One trail at one moment."""

    trail: Trail
    feet: Feet
    is_walking: bool


class View:
    """One camera."""

    def __init__(self, name: str) -> None:
        self.name, self.aspect, self.time_s = name, 1.0, 0.0
        self.trails: dict[int, Trail] = {}
        self.present: list[Trail] = []
        self.moments: dict[int, dict[Trail, Stance]] = {}
        """Who stood where at each recent tick."""
        self.steps_taken = 0
        self._steps = np.empty((STEPS, 2 + len(Feet._fields)))

    @property
    def tick(self) -> int:
        """The latest tick of which all is known."""
        return math.floor(self.time_s / TICK_S + 1e-4)

    @property
    def steps(self) -> Array:
        """Rows of the track, the tick and the feet of those who walked in full view."""
        return self._steps[: self.steps_taken]

    def appearance(self, track: int) -> bytes:
        trail = self.trails.get(track)
        return trail.appearances[-1] if trail and trail.appearances else b""

    def add(self, frame: SiteFrame) -> list[Trail]:
        """Takes in a frame, and returns the trails that begin in it."""
        self.aspect, self.time_s, self.present = frame.aspect, frame.time_s, []
        time_s, begun, boxes = frame.time_s, [], [each.box for each in frame.sightings]
        for track, person, box, appearance in frame.sightings:
            feet = feet_of(box, frame.aspect, boxes)
            if not (trail := self.trails.get(track)):
                trail = Trail(self.name, track, person, time_s, time_s, feet, time_s, feet)
                self.trails[track] = trail
                begun.append(trail)
            elif 0 < time_s - trail.last_s <= LONGEST_GAP_S:
                self._walk(trail, feet)
            trail.last_s, trail.last = time_s, feet
            if appearance and (feet.are_seen or not trail.appearances):
                trail.appearances.append(appearance)
            self.present.append(trail)
        while len(self.moments) > RECENT_TICKS:
            del self.moments[next(iter(self.moments))]
        return begun

    def _walk(self, trail: Trail, feet: Feet) -> None:
        """Places a trail at each tick since its last sighting."""
        for tick in range(math.floor(trail.last_s / TICK_S + 1e-4) + 1, self.tick + 1):
            share = (tick * TICK_S - trail.last_s) / (self.time_s - trail.last_s)
            at = Feet(*[a + (b - a) * share for a, b in zip(trail.last, feet, strict=True)])
            before = self.moments.get(tick - STRIDE_TICKS, {}).get(trail)
            is_walking = at.distance(before.feet if before else trail.first, self.aspect) > STRIDE
            self.moments.setdefault(tick, {})[trail] = Stance(trail, at, is_walking)
            if is_walking:
                trail.walked_s = self.time_s
            if at.are_seen and self.time_s - trail.walked_s < PAUSE_S:
                self._steps[self.steps_taken % STEPS] = trail.track, tick, *at
                self.steps_taken += 1
