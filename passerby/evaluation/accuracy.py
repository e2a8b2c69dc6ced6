"""Scores detections against ground truth: AUC-PR by MHSC, COCO's AP50, and F1.

AUC-PR follows García-Martín and Martínez (2015), section 5.1: a person can be found only once,
and a second box on them is a false alarm.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from passerby.detections import Boxes, Detections, Floats, paired_iou
from passerby.fusion.box_table import BoxTable
from passerby.fusion.mhsc import paired_matches
from passerby.pairs import nearby_pairs

Criterion = Callable[[Boxes, Boxes], NDArray[np.bool_]]

HIT, FALSE_ALARM, IGNORED = 1, 0, -1
_COCO_RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Curve:
    """Precision and recall at each distinct score, from the highest down."""

    scores: Floats
    precision: Floats
    recall: Floats

    @classmethod
    def of(cls, scores: Floats, verdicts: NDArray[np.int8], people: int) -> Self:
        counted = np.flatnonzero(verdicts != IGNORED)
        order = counted[np.argsort(-scores[counted])]
        falling = scores[order]
        last = np.flatnonzero(np.diff(falling, append=-np.inf))  # no threshold parts equal scores
        hits = np.cumsum(verdicts[order], dtype=np.float64)[last]
        return cls(falling[last], hits / (last + 1), hits / max(people, 1))

    @property
    def auc(self) -> float:
        """The precision at each true detection, summed, over the number of people."""
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    @property
    def f1(self) -> Floats:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-12)


@dataclass(frozen=True)
class Accuracy:
    curve: Curve
    """It goes by MHSC matching, like every figure but `ap50`."""
    ap50: float
    people: int

    @property
    def auc(self) -> float:
        return self.curve.auc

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


def evaluate(found: Mapping[int, Detections] | BoxTable, truth: BoxTable) -> Accuracy:
    """Scores `BoxTable` on every frame, and a mapping on the frames that are its keys."""
    if not isinstance(found, BoxTable):
        truth = truth[np.isin(truth.frames, list(found))]
        found = BoxTable.from_frames(found)
    people = int(np.count_nonzero(truth.scores))
    curve = Curve.of(found.scores, judge(found, truth), people)
    return Accuracy(curve, _ap50(found, truth, people), people)


def judge(found: BoxTable, truth: BoxTable, match: Criterion = paired_matches) -> NDArray[np.int8]:
    """Returns HIT, FALSE_ALARM or IGNORED for each detection.

    By falling score, each takes the free person that it matches with the highest IoU. It takes
    one who counts neither way only if there is no other, and is then ignored. `match` must
    need at least half of each box to be inside the other.
    """
    order = np.lexsort((-found.scores, found.frames))
    found = found[order]
    ignored = truth.scores == 0
    taken = [-1] * len(found)
    free = [True] * len(truth)
    for box, person in nearby_pairs(found.frames, found.boxes, truth.frames, truth.boxes):
        boxes, people = found.boxes.take(box, axis=0), truth.boxes.take(person, axis=0)
        near = np.flatnonzero(match(people, boxes))
        fit = paired_iou(people[near], boxes[near])
        near = near[np.lexsort((-person[near], -fit, ignored[person[near]], box[near]))]
        for i, j in zip(box[near].tolist(), person[near].tolist(), strict=True):
            if taken[i] < 0 and free[j]:
                taken[i], free[j] = j, False
    verdicts = np.empty(len(found), np.int8)
    verdicts[order] = np.append(np.where(ignored, IGNORED, HIT), FALSE_ALARM)[taken]
    return verdicts


def _ap50(found: BoxTable, truth: BoxTable, people: int) -> float:
    """Returns AP50 as pycocotools gives it, with no limit on the boxes in a frame."""
    verdicts = judge(found, truth, lambda a, b: paired_iou(a, b) >= 0.5)
    verdicts = verdicts[np.lexsort((found.frames, -found.scores))]
    hits = np.cumsum(verdicts[verdicts != IGNORED], dtype=np.float64)
    precision = np.append(hits / np.arange(1, len(hits) + 1), 0)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[np.searchsorted(hits / max(people, 1), _COCO_RECALLS)].mean())
