"""What a fixed camera adds to a detector's opinion, as odds: motion, and the usual height."""

import math
from collections.abc import Sequence

import numpy as np

from passerby.detections import Boxes, areas, intersections
from passerby.messages.looks import Heights
from passerby.tracking.track import Track

EVERYWHERE = 0.7  # of the picture: motion that is all around sets nothing apart
USUAL_RANGE = 1.35  # heights within this ratio of the usual are not odd


def changed_shares(
    boxes: Boxes, changes: Boxes, size: tuple[int, int]
) -> tuple[list[float], list[float]]:
    """Returns each box's share in blobs of its own, and in changes that are all around it."""
    shared = intersections(boxes, changes) / areas(boxes).clip(1)[:, None]
    around = areas(changes) > np.maximum(EVERYWHERE * math.prod(size), 2.5 * areas(boxes)[:, None])
    return (shared * ~around).sum(axis=1).tolist(), (shared * around).sum(axis=1).tolist()


def caution(track: Track) -> float:
    """Returns the odds against a track that is new or has never moved."""
    tuning = track.tuning
    odds = 1.0 if track.travelled else tuning.fixture_odds ** (1 - track.liveliness)
    return float(
        odds if track.confirmed else odds * tuning.first_odds ** (1 / track.evidence.count**2)
    )


def scene_odds(track: Track, heights: Heights | None, picture_height: int) -> float:
    odds = 1.0 if track.apart else track.tuning.piece_odds
    odds *= track.tuning.confirmed_odds if track.confirmed else 1
    _, top, width, height = track.motion.box(track.last.at_s)
    if heights is None or top < 2 or top + height > picture_height - 2:
        return odds
    ratio = max(width, height) / max(heights(top + height), 1)
    off = abs(math.log(ratio)) / math.log(USUAL_RANGE)
    return float(odds * track.tuning.odd_size_odds ** min(max(off - 1, 0), 1))


def swarm_odds(tracks: Sequence[Track]) -> float:
    """Returns the odds for a track that is not yet trusted.

    While things that a second opinion has refused are moving about, as ants or birds do, whatever
    it has yet to see is probably another.
    """
    refused = sum(t.travelled and t.is_refused and not t.confirmed for t in tracks)
    people = sum(track.trusted for track in tracks)
    return min((1 + people) / (1 + refused), 1) ** 2
