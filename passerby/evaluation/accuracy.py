"""Scores detections against ground truth: AUC-PR by MHSC, COCO's AP50, and F1."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from passerby.detections import Detections, Floats, iou
from passerby.fusion.mhsc import matches
from passerby.fusion.sequence import Sightings


@dataclass(frozen=True)
class Curve:
    """Precision and recall at each distinct score, from the highest down."""

    scores: Floats
    precision: Floats
    recall: Floats

    @classmethod
    def of(cls, scores: Floats, hits: Floats, people: int) -> "Curve":
        """From detections in order of falling score, each a hit (1) or a false alarm (0)."""
        last = np.flatnonzero(np.diff(scores, append=-np.inf))  # no threshold parts equal scores
        found = np.cumsum(hits)[last]
        return cls(scores[last], found / (last + 1), found / max(people, 1))

    @property
    def f1(self) -> Floats:
        total = np.maximum(self.precision + self.recall, 1e-12)
        return 2 * self.precision * self.recall / total


@dataclass(frozen=True)
class Accuracy:
    curve: Curve
    """By MHSC matching."""
    ap50: float
    people: int

    @property
    def auc(self) -> float:
        """The precision at each true detection, summed, over the number of people."""
        return float(np.diff(self.curve.recall, prepend=0) @ self.curve.precision)

    @property
    def f1(self) -> float:
        """At the best threshold."""
        return float(self.curve.f1.max(initial=0))

    @property
    def threshold(self) -> float | None:
        """The lowest score kept at the best F1."""
        return float(self.curve.scores[self.curve.f1.argmax()]) if self.f1 else None

    def f1_at(self, min_score: float) -> float:
        kept = np.count_nonzero(self.curve.scores >= min_score)
        return float(self.curve.f1[kept - 1]) if kept else 0.0


def evaluate(found: Mapping[int, Detections], truth: Sightings) -> Accuracy:
    """Scores the frames that are keys of `found`."""
    truth = truth[np.isin(truth.frames, list(found))]
    by_frame = truth.by_frame()
    people = int(np.count_nonzero(truth.scores))
    curves = []
    for mhsc in (True, False):
        scores, hits = [], []
        for frame, boxes in found.items():
            real = by_frame.get(frame, Detections.of())
            fit = iou(real.boxes, boxes.boxes)
            fit = fit * (matches(real.boxes, boxes.boxes) if mhsc else fit >= 0.5)
            for j in np.argsort(-boxes.scores, kind="stable"):
                counted = fit[:, j] * (real.scores != 0)
                if counted.any():
                    fit[counted.argmax()] = 0
                elif fit[:, j].any():
                    continue
                scores.append(boxes.scores[j])
                hits.append(counted.any())
        order = np.argsort(-np.array(scores), kind="stable")
        curves.append(Curve.of(np.array(scores)[order], np.array(hits)[order], people))
    envelope = np.append(np.maximum.accumulate(curves[1].precision[::-1])[::-1], 0)
    ap50 = envelope[np.searchsorted(curves[1].recall, np.linspace(0, 1, 101))].mean()
    return Accuracy(curves[0], float(ap50), people)
