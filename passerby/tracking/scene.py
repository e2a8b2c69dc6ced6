"""What a fixed camera adds to a detector's opinion, as odds: motion, and the usual height."""

import math
from collections.abc import Sequence

import numpy as np

from passerby.detections import Box, Boxes, areas, intersections, share_inside
from passerby.messages import Heights
from passerby.tracking.track import Track

FIXTURE_ODDS = 0.3  # for something that has never moved: a clear person passes, a bollard does not
CONFIRMED_ODDS = 1.6  # for one that has convinced before: a low vote is likelier an occlusion
ODD_SIZE_ODDS = 0.25  # at worst: children and people on stairs are not the usual height either
FIRST_ODDS = 0.3  # for a single sighting, where the next frame will soon settle the matter
SPARSE_FIRST_ODDS = 0.5  # where it will not
PROMPT_S = 0.5
CLUTTER_S = 10.0  # how long a track that came to nothing is remembered
PHANTOMS = 5.0  # their summed votes, at which the odds of a new track are halved
PROVEN = 3  # sightings, after which clutter no longer counts against a track
DOUBLE_ODDS = 0.3  # for a new box on a known person, which is mostly a piece of them, or a pair
DOUBLE_SHARE = 0.7  # of the smaller box
EVERYWHERE = 0.7  # of the picture: motion that is all around sets nothing apart
USUAL_RANGE = 1.35  # heights within this ratio of the usual are not odd


def moving(boxes: Boxes, changes: Boxes, size: tuple[int, int]) -> list[float]:
    """For each box, the share of it that lies in a moving blob, where half counts as all."""
    changes = changes[areas(changes) < EVERYWHERE * size[0] * size[1]]
    shares = intersections(boxes, changes).sum(axis=1) / np.maximum(areas(boxes), 1)
    moved: list[float] = np.clip(shares * 2.5 - 0.25, 0, 1).tolist()
    return moved


def newcomer_odds(track: Track, others: Sequence[Track], step_s: float) -> float:
    """Against a track that has not convinced yet. `step_s` is the time between frames."""
    if track.confirmed:
        return 1.0
    first = FIRST_ODDS if step_s <= PROMPT_S else SPARSE_FIRST_ODDS
    overlaid = any(
        other.confirmed and not other.lost and _overlaid(track.box, other.box) for other in others
    )
    return float(first ** (1 / track.sightings**2) * (DOUBLE_ODDS if overlaid else 1))


def _overlaid(a: Box, b: Box) -> bool:
    return max(share_inside(a, b), share_inside(b, a)) > DOUBLE_SHARE


def scene_odds(track: Track, heights: Heights | None, picture_height: int) -> float:
    odds = 1.0 if track.travelled else FIXTURE_ODDS ** (1 - track.liveliness)
    odds *= CONFIRMED_ODDS if track.confirmed else 1
    _, top, _, height = track.motion.box(track.seen_s)
    if heights is None or top < 2 or top + height > picture_height - 2:
        return odds
    off = abs(math.log(height / max(heights(top + height), 1))) / math.log(USUAL_RANGE)
    return float(odds * ODD_SIZE_ODDS ** min(max(off - 1, 0), 1))


class Clutter:
    """Leaves, rain and insects start many tracks that come to nothing. Where they have done so
    lately, a new track has more to prove."""

    def __init__(self) -> None:
        self._phantoms = self._at_s = 0.0

    def add(self, ended: Sequence[Track], now_s: float) -> None:
        fading = math.exp((self._at_s - now_s) / CLUTTER_S)
        self._phantoms = self._phantoms * fading + sum(t.belief for t in ended)
        self._at_s = now_s

    def odds(self, track: Track) -> float:
        if track.confirmed or track.sightings > PROVEN:
            return 1.0
        phantoms = self._phantoms * math.exp((self._at_s - track.seen_s) / CLUTTER_S)
        return 1 / (1 + (phantoms / PHANTOMS) ** 2)
