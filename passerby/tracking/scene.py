"""What a fixed camera adds to a detector's opinion, as odds: motion, and the usual height."""

import math
from collections.abc import Sequence

import numpy as np

from passerby.detections import Boxes, areas, intersections
from passerby.messages.looks import Heights
from passerby.tracking.track import Track

PROMPT_S = 0.5  # between frames that soon settle what a first sighting was
CLUTTER_S = 10.0  # how long a track that came to nothing is remembered
PROVEN = 3  # sightings, after which clutter no longer counts against a track
EVERYWHERE = 0.7  # of the picture: motion that is all around sets nothing apart
USUAL_RANGE = 1.35  # heights within this ratio of the usual are not odd


def changed_shares(
    boxes: Boxes, changes: Boxes, size: tuple[int, int]
) -> tuple[list[float], list[float]]:
    """Returns each box's share in blobs of its own, and in changes that are all around it."""
    shared = intersections(boxes, changes) / areas(boxes).clip(1)[:, None]
    around = areas(changes) > np.maximum(EVERYWHERE * math.prod(size), 2.5 * areas(boxes)[:, None])
    return (shared * ~around).sum(axis=1).tolist(), (shared * around).sum(axis=1).tolist()


def caution(track: Track, step_s: float) -> float:
    """Returns the odds against a track that is new or has never moved.

    `step_s` is between frames.
    """
    tuning = track.tuning
    odds = 1.0 if track.travelled else tuning.fixture_odds ** (1 - track.liveliness)
    first = tuning.first_odds if step_s <= PROMPT_S else tuning.sparse_first_odds
    return float(odds if track.confirmed else odds * first ** (1 / track.evidence.count**2))


def scene_odds(track: Track, heights: Heights | None, picture_height: int) -> float:
    odds = 1.0 if track.apart else track.tuning.piece_odds
    odds *= track.tuning.confirmed_odds if track.confirmed else 1
    _, top, width, height = track.motion.box(track.last.at_s)
    if heights is None or top < 2 or top + height > picture_height - 2:
        return odds
    ratio = max(width, height) / max(heights(top + height), 1)
    off = abs(math.log(ratio)) / math.log(USUAL_RANGE)
    return float(odds * track.tuning.odd_size_odds ** min(max(off - 1, 0), 1))


class Clutter:
    """Leaves, rain and insects start many tracks that come to nothing. Where they have done so
    lately, a new track has more to prove."""

    def __init__(self) -> None:
        self._phantoms = self._at_s = 0.0

    def add(self, ended: Sequence[Track], now_s: float) -> None:
        fading = math.exp((self._at_s - now_s) / CLUTTER_S)
        self._phantoms = self._phantoms * fading + sum(t.belief for t in ended)
        self._at_s = now_s

    def odds(self, tracks: Sequence[Track], seen: Sequence[Track]) -> list[float]:
        """Returns the odds for each seen track. While things that a second opinion has refused
        are moving about, as ants or birds do, whatever it has yet to see is probably another."""
        refused = sum(t.travelled and t.is_refused and not t.confirmed for t in tracks)
        people = sum(track.trusted for track in tracks)
        unchecked = min((1 + people) / (1 + refused), 1) ** 2
        return [1.0 if t.trusted else unchecked * self._among_phantoms(t) for t in seen]

    def _among_phantoms(self, track: Track) -> float:
        if track.confirmed or track.evidence.count > PROVEN:
            return 1.0
        phantoms = self._phantoms * math.exp((self._at_s - track.last.at_s) / CLUTTER_S)
        return 1 / (1 + (phantoms / track.tuning.phantoms) ** 2)
