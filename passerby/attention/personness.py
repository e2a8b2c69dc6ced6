"""Personness: how much each window of a picture looks like a person, in a few milliseconds.

From "Real-time Human Detection based on Personness Estimation". The first linear SVM gives each
window a filter score s from its normed gradients and skin colour; the second gives each quantised
shape i its own coefficient and bias, so that personness is v_i · s + t_i.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from passerby.attention.personness_windows import Windows
from passerby.detections import Boxes, Detections, Floats, Image, areas, intersections
from passerby.pairs import Integers

SHIPPED = Path(__file__).with_name("personness.json")

_PEAK = np.ones((5, 5), np.uint8)  # in cells
_KEPT_PER_PROPOSAL = 3  # skin is looked up only for the windows that their gradients put ahead
_FEWEST_KEPT = 1500
_INSIDE = 0.7  # how much of a window must lie in a region to speak for it
_SAME = 0.5  # or, for a tight region, how much of each the other must cover


@dataclass(frozen=True)
class Weights:
    """What `training/personness.py` learns."""

    shapes: list[list[int]]
    """The widths and heights of the quantised shapes that had enough people."""
    gradients: list[list[float]]
    """The first stage's 8×8 filter."""
    skin: list[float]
    """The first stage's weights for the four points."""
    typical_skin: list[float]
    """A person's mean at those points, which stands in for them in a grey picture."""
    coefficients: list[float]
    biases: list[float]

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text("utf-8"))["weights"])

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"format": 1, "weights": asdict(self)}) + "\n", "utf-8")


class Personness:
    def __init__(self, weights: Weights | None = None) -> None:
        weights = weights or Weights.load(SHIPPED)
        self._shapes = tuple((width, height) for width, height in weights.shapes)
        self._filter = np.array(weights.gradients, np.float32)
        self._skin = np.array(weights.skin, np.float32)
        self._typical_skin = np.array(weights.typical_skin, np.float32)
        self._coefficients = np.array(weights.coefficients, np.float32)
        self._biases = np.array(weights.biases, np.float32)

    def propose(self, image: Image, count: int) -> Detections:
        """Returns up to `count` windows of a BGR or grey picture, the most person-like first.

        Scores are SVM margins: higher is likelier, and most are negative.
        """
        windows = Windows(image, self._shapes)
        cells, filtered = peaks(windows, self._filter)
        shapes = windows.shapes(cells)
        scores = self._coefficients[shapes] * filtered + self._biases[shapes]
        ahead = _best(scores, max(_KEPT_PER_PROPOSAL * count, _FEWEST_KEPT))
        boxes = windows.boxes(cells[ahead])
        skin = windows.skin(boxes) if self._skin.any() else None
        bonus = (self._typical_skin if skin is None else skin) @ self._skin
        found = Detections(boxes, scores[ahead] + self._coefficients[shapes[ahead]] * bonus)
        return found[_best(found.scores, count)]

    def rank(self, image: Image, regions: Boxes) -> Floats:
        """Returns the score of each region's best window; a region with none scores below all
        others."""
        found = self.propose(image, _FEWEST_KEPT)
        sizes = areas(regions)[:, None], areas(found.boxes)
        shared = intersections(regions, found.boxes)
        inside = (shared > _INSIDE * sizes[1]) | (shared > _SAME * np.maximum(*sizes))
        floor = found.scores.min(initial=0) - 1
        best: Floats = np.where(inside, found.scores, floor).max(axis=1, initial=floor)
        return best


def peaks(windows: Windows, weights: Floats) -> tuple[Integers, Floats]:
    """Returns the windows whose gradients score above their neighbours', and those scores."""
    scores = cv2.filter2D(windows.gradients, -1, weights, anchor=(0, 0))
    # A flat area would be one wide peak with a score of 0, and shows nobody.
    possible = (windows.layout.shape_at >= 0) & (scores != 0)
    np.copyto(scores, -np.inf, where=~possible)
    cells = np.flatnonzero(possible & (scores == cv2.dilate(scores, _PEAK)))
    return cells, np.asarray(scores.take(cells), np.float32)


def _best(scores: Floats, count: int) -> Integers:
    """Returns the positions of the highest scores, highest first."""
    chosen = np.arange(len(scores))
    if count < len(scores):
        chosen = np.sort(np.argpartition(-scores, count)[: max(count, 0)])
    return chosen[np.argsort(-scores[chosen], kind="stable")]
