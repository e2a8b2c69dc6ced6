"""Estimates how a camera looks at the floor, from the heights of those who walk on it."""

import numpy as np

from passerby.messages.site import Ground
from passerby.site.homography import Array, flat, matrix, outline

PERSON_M = 1.7
FOCAL_LENGTH = 0.8  # picture widths, which is a usual lens of 64°
TILTS = np.radians(np.arange(2, 72, 2))
USUAL_TILT = np.radians(25)
TILT_COST = 0.003  # per squared radian from the usual; it decides where heights say little
SAMPLED_STEPS = 150


def estimate_ground(steps: Array, aspect: float) -> Ground | None:
    """Tries each tilt, and takes the one under which walkers' heights vary least.

    The scale rests on a usual lens and a usual height, so it serves the map and nothing else.
    """
    focal = FOCAL_LENGTH * max(aspect, 1)
    _, _, _, y, height, *_ = steps[:: len(steps) // SAMPLED_STEPS + 1].T
    feet, heads = (TILTS[:, None] + np.arctan((row - 0.5) / focal) for row in (y, y - height))
    possible = np.flatnonzero(((feet > 0.02) & (feet < 1.55)).all(axis=1))
    if not len(possible):
        return None
    statures = np.log(1 - np.tan(heads[possible]) / np.tan(feet[possible]))  # in camera heights
    best = (statures.var(axis=1) + TILT_COST * (TILTS[possible] - USUAL_TILT) ** 2).argmin()
    tilt, up_m = TILTS[possible[best]], PERSON_M / np.exp(np.median(statures[best]))
    cos, sin = np.cos(tilt), np.sin(tilt)
    to_ray = matrix((aspect, 0, -aspect / 2, 0, 1, -0.5, 0, 0, focal))
    to_floor = matrix((up_m, 0, 0, 0, up_m * sin, -up_m * cos, 0, cos, sin))
    return Ground(flat(to_floor @ to_ray), outline(steps[:, 2:4]))
