"""Compares the people in two overlapping cameras, moment by moment."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from passerby.messages.site import Overlap
from passerby.site.feet import Feet
from passerby.site.homography import mismatch, project
from passerby.site.trails import RECENT_TICKS, TICK_S, Stance, Trail, View

EVEN = 12.0  # the squared standard errors at which a moment speaks neither for nor against
RIVAL = 1.0  # squared standard errors: someone else who is this much closer speaks against
UNRIVALLED = 1.5  # the weight of a close moment with nobody else about; others weigh up to 1
GUESSED_SAY = 0.5  # of the weight, where feet are hidden
AGREEMENT_GAIN = 0.04  # the say of one walker at one moment: about 15 s of walking undo a link
FAILS, RECOVERS = 0.4, 0.75  # shares of the walkers in the shared area who are in the right place

Evidence = tuple[Trail, Trail, float]
"""Two trails, and what one moment says about their being the same person."""


class Link:
    def __init__(self, overlap: Overlap, first: View, second: View) -> None:
        self.overlap, self.first, self.second = overlap, first, second
        self.holds = True
        """Whether the cameras still agree. They cease to when one of them is moved."""
        self._agreement = 1.0
        self._tick = 0

    def compare(self) -> list[Evidence]:
        """Returns the evidence of every other tick that both cameras have newly covered."""
        lag = round(self.overlap.lag_s / TICK_S)
        last = min(self.first.tick, self.second.tick - lag)
        start, self._tick = max(self._tick, last - RECENT_TICKS) + 1, last
        evidence: list[Evidence] = []
        for tick in range(start + start % 2, last + 1, 2):
            if tick in self.first.moments and tick + lag in self.second.moments:
                own = list(self.first.moments[tick].values())
                others = list(self.second.moments[tick + lag].values())
                errors = [[self._error(a.feet, b.feet) for b in others] for a in own]
                self._check(own, others, errors)
                evidence += _evidence(own, others, errors)
        return evidence if self.holds else [each for each in evidence if each[2] < 0]

    def _error(self, first: Feet, second: Feet) -> float:
        error, w = mismatch(self.overlap.homography, first, second)
        return float(error) if w > 0 else math.inf

    def _check(self, own: list[Stance], others: list[Stance], errors: list[list[float]]) -> None:
        """A walker whom the second camera lacks counts against only while that has one to spare."""
        has_stray = any(
            other.is_walking and min(column) > EVEN
            for other, column in zip(others, zip(*errors, strict=True), strict=True)
        )
        for one, row in zip(own, errors, strict=True):
            if one.is_walking and one.feet.are_seen:
                least = min(row)
                if least < EVEN and others[row.index(least)].feet.are_seen:
                    self._agreement += AGREEMENT_GAIN * (1 - self._agreement)
                elif least >= EVEN and has_stray and self._is_shared(one.feet):
                    self._agreement -= AGREEMENT_GAIN * self._agreement
        self.holds = self._agreement > (FAILS if self.holds else RECOVERS)

    def _is_shared(self, feet: Feet) -> bool:
        """Whether the second camera should see feet that the first sees."""
        if area := self.overlap.area:
            return cv2.pointPolygonTest(np.array(area, np.float32), feet[:2], False) >= 0
        there = project(self.overlap.homography, feet.x, feet.y)
        return there is not None and all(0 < each < 1 for each in there)


def _evidence(
    own: list[Stance], others: list[Stance], errors: list[list[float]]
) -> Iterator[Evidence]:
    closest = list(map(min, zip(*errors, strict=True)))
    for one, row in zip(own, errors, strict=True):
        least, is_alone = min(row), sum(error < 2 * EVEN for error in row) == 1
        for other, error, rival in zip(others, row, closest, strict=True):
            weight = _weight(error, min(least, rival))
            if not (one.feet.are_seen and other.feet.are_seen):
                # Guessed feet are near to many, so the two must at least both be walking.
                may_join = all(each.is_walking and each.feet.are_placed for each in (one, other))
                weight *= GUESSED_SAY if weight < 0 or may_join else 0
            elif is_alone and error == rival and error < EVEN / 2:
                weight = UNRIVALLED
            yield one.trail, other.trail, weight


def _weight(error: float, least: float) -> float:
    """Returns from -1 to 1 what an error says, where either has someone at the `least` error."""
    weight = max(min(2 - 2 * error / EVEN, 1), -1)
    return weight if error == least else min(weight, -0.5 if error > least + RIVAL else 0)
