"""Tells an overlap from a coincidence. Any two straight walks fit some mapping, so the walkers must
also turn and stop together, and the mapping must be one that two cameras could have."""

import math
from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from passerby.site.ground import estimate_ground
from passerby.site.homography import Array, matrix
from passerby.site.pairings import Match, Pairings
from passerby.site.trails import View

LEAST_ROWS = 40  # which is 16 s of one person's walking
EXPLAINED = 0.6  # of the steps that either camera saw in the shared area
SWERVE = 0.1  # body heights by which a walk must leave a steady line, to have turned or stopped
APART = 0.25  # body heights: a nearer waypoint is the same one again
TURN_TICKS = 4  # on either side of a moment, over which its change of pace is taken
SLIGHT_TURN = 0.08  # body heights: smaller changes of pace count in proportion, and larger alike
DISTORTION_COST = 3.0
SURE = 2.0  # the evidence that makes an overlap; see the benchmark for what chance reaches
FREE_STUDIES, DEARER, DEAREST = 30, 0.4, 2.5


def needed(studies: int) -> float:
    """Returns the evidence that makes an overlap. The more pairs are tried, the more it takes."""
    return SURE + min(DEARER * math.log(max(studies / FREE_STUDIES, 1)), DEAREST)


def evidence(pairings: Pairings, match: Match, first: View, second: View) -> float:
    """Returns about how many standard deviations a match is from chance."""
    if len(match.rows) < LEAST_ROWS or not _explains_most(pairings, match):
        return 0.0
    feet = np.stack([pairings.first[:3, match.rows], pairings.second(match.lag, match.rows)[:3]])
    couples, ticks = pairings.couple[match.rows], pairings.ticks[match.rows]
    own, other = (matrix((view.aspect, 0, 0, 0, 1, 0, 0, 0, 1)) for view in (first, second))
    places = np.stack([_mapped(own, feet[0]), _mapped(other, feet[1])])
    as_second = np.stack([_mapped(other @ match.homography, feet[0]), places[1]])
    together = _turning_together(couples, ticks, as_second, feet[1, 2])
    # A loop that repeats one coincidence adds no waypoint.
    waypoints = len(
        [*islice(_waypoints(couples, ticks, places, feet[:, 2]), max(math.ceil(together), 0))]
    )
    return min(together, waypoints) - DISTORTION_COST * _distortion(feet, first, second)


def _mapped(homography: Array, feet: Array) -> Array:
    """Returns places as complex numbers."""
    x, y, w = homography @ np.stack([feet[0], feet[1], np.ones_like(feet[0])])
    places: Array = (x + 1j * y) / w
    return places


def _turning_together(couples: Array, ticks: Array, places: Array, heights: Array) -> float:
    """Returns the z-score of the agreement between two views' changes of pace."""
    rows = {key: row for row, key in enumerate(zip(couples.tolist(), ticks.tolist(), strict=True))}
    spans = [[rows.get((c, tick + way * TURN_TICKS), -1) for way in (-1, 0, 1)] for c, tick in rows]
    before, now, after = np.array([span for span in spans if -1 not in span], int).reshape(-1, 3).T
    turns = (places[:, before] - 2 * places[:, now] + places[:, after]) / heights[now]
    turns /= np.abs(turns) + SLIGHT_TURN
    agreement = (turns[0] * turns[1].conj()).real
    return float(agreement.sum() / np.sqrt(agreement @ agreement + 1e-9))


def _distortion(feet: Array, first: View, second: View) -> float:
    """Returns from 0 to 1.4 how far the walks differ in shape, on each camera's own floor."""
    walks = []
    for view, own in zip((first, second), feet, strict=True):
        if not (ground := estimate_ground(view.steps, view.aspect)):
            return 1.0
        walk = _mapped(matrix(ground.homography), own)
        walks.append(walk - walk.mean())
    size = sum(np.vdot(walk, walk).real for walk in walks) + 1e-9
    return math.sqrt(max(2 - 4 * abs(np.vdot(*walks)) / size, 0))


def _waypoints(couples: Array, ticks: Array, places: Array, heights: Array) -> Iterator[int]:
    """Yields the rows at which the walks begin, end, turn or stop in both pictures."""
    found: list[int] = []
    for couple in np.unique(couples):
        walk = np.flatnonzero(couples == couple)
        for row in walk[_corners(ticks[walk], places[:, walk], heights[:, walk])]:
            if (np.abs(places[:, found] - places[:, [row]]) > APART * heights[:, [row]]).all():
                found.append(row)
                yield row


def _corners(ticks: Array, places: Array, heights: Array) -> list[int]:
    """Simplifies a walk as Douglas and Peucker do, but in time, and in both pictures at once."""
    corners, legs = [0, len(ticks) - 1], [(0, len(ticks) - 1)]
    while legs:
        start, end = legs.pop()
        leg = slice(start, end + 1)
        share = (ticks[leg] - ticks[start]) / max(ticks[end] - ticks[start], 1)
        # At a steady pace, distance from the camera changes evenly, and not place in its picture.
        near, far = (1 - share) / heights[:, [start]], share / heights[:, [end]]
        steady = (near * places[:, [start]] + far * places[:, [end]]) / (near + far)
        swerves = (np.abs(places[:, leg] - steady) / heights[:, leg]).min(axis=0)
        if swerves.max() > SWERVE:
            corners.append(corner := start + int(swerves.argmax()))
            legs += [(start, corner), (corner, end)]
    return corners


def _explains_most(pairings: Pairings, match: Match) -> bool:
    """Whether, in each picture, most steps within the outline of the matched ones are matched."""
    own, other, rows, lag = pairings.own_steps, pairings.other_steps, match.rows, match.lag
    since_tick = pairings.ticks[0]
    for steps, matched in (
        (own, pairings.first[:2, rows]),
        (other[(other[:, 1] - lag) % 2 == 0], pairings.second(lag, rows)[:2]),
    ):
        hull = cv2.convexHull(np.ascontiguousarray(matched.T, np.float32))
        feet = steps[steps[:, 1] >= since_tick, 2:4].tolist()
        if len(rows) < EXPLAINED * sum(cv2.pointPolygonTest(hull, at, False) >= 0 for at in feet):
            return False
    return True
