"""What a fixed camera adds to a detector's opinion, as odds: motion, and the usual height."""

import math

import numpy as np

from passerby.detections import Boxes, areas, intersections
from passerby.messages import Heights
from passerby.tracking.track import Track

FIXTURE_ODDS = 0.2  # for something that has never moved: a clear person passes, a bollard does not
ODD_SIZE_ODDS = 0.25  # at worst: children and people on stairs are not the usual height either
USUAL_RANGE = 1.35  # heights within this ratio of the usual are not odd


def moving(boxes: Boxes, changes: Boxes) -> list[float]:
    """For each box, the share of it that lies in a moving blob, where half counts as all."""
    shares = intersections(boxes, changes).sum(axis=1) / np.maximum(areas(boxes), 1)
    moved: list[float] = np.clip(shares * 2.5 - 0.25, 0, 1).tolist()
    return moved


def scene_odds(track: Track, heights: Heights | None, picture_height: int) -> float:
    odds = 1.0 if track.travelled else FIXTURE_ODDS ** (1 - track.liveliness)
    _, top, _, height = track.motion.box(track.seen_s)
    if heights is None or top < 2 or top + height > picture_height - 2:
        return odds
    off = abs(math.log(height / max(heights(top + height), 1))) / math.log(USUAL_RANGE)
    return float(odds * ODD_SIZE_ODDS ** min(max(off - 1, 0), 1))
