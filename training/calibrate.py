"""Fits the shipped calibrations on the held-out photographs, shown as the product shows crops."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from passerby.detections import Detections, areas, intersections
from passerby.evaluation.accuracy import IGNORED, evaluate, judge
from passerby.evaluation.learning import Lesson
from passerby.experts.expert import Expert
from passerby.fusion.box_table import BoxTable
from passerby.fusion.calibration import from_labels
from passerby.messages.traits import Calibration
from training.stills import Still

UPRIGHT = 1.5  # Height over width.
SIZE_RANGE = 1.8  # People this many times taller or shorter than expected still count.
UNKNOWN_PERSON_PX = 110
SMALLEST_PERSON_PX = 40
LEAST_WEIGHT = 0.02


def _look(expert: Expert, still: Still) -> tuple[Detections, Detections]:
    """What the expert finds, and the upright people near the photograph's usual size."""
    boxes = np.concatenate([still.people, still.ignore])
    boxes[:, 2:] -= boxes[:, :2]
    upright = (np.arange(len(boxes)) < len(still.people)) & (boxes[:, 3] > UPRIGHT * boxes[:, 2])
    upright &= boxes[:, 3] >= SMALLEST_PERSON_PX
    usual = float(np.median(boxes[upright, 3])) if upright.any() else UNKNOWN_PERSON_PX
    scale = expert.traits.person_px / usual
    method = cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR
    found = expert.detect(cv2.resize(still.picture, None, fx=scale, fy=scale, interpolation=method))
    found = Detections(found.boxes / scale, found.scores)
    counted = upright & (np.abs(np.log(boxes[:, 3] / usual + 1e-9)) < np.log(SIZE_RANGE))
    others = intersections(found.boxes, boxes[~counted]).max(axis=1, initial=0)
    return found[others < 0.5 * areas(found.boxes)], Detections.of(
        boxes[counted], np.ones(counted.sum())
    )


def _assess(expert: Expert, stills: list[Still]) -> tuple[Calibration, float]:
    looks = (
        dict(enumerate(each)) for each in zip(*(_look(expert, s) for s in stills), strict=True)
    )
    found, truth = map(BoxTable.from_frames, looks)
    verdicts = judge(found, truth)
    counted = verdicts != IGNORED
    calibration = from_labels(found.scores[counted], verdicts[counted].astype(float))
    return calibration, evaluate(found, truth).auc


def calibrate(experts: Mapping[str, Expert], stills: list[Still], path: Path) -> dict[str, float]:
    """Writes each expert's calibration and weight, and returns its AUC-PR.

    A weight is the expert's odds, AUC / (1 - AUC), over those of the first expert.
    """
    assessed = {name: _assess(expert, stills) for name, expert in experts.items()}
    aucs = {name: auc for name, (_, auc) in assessed.items()}
    odds = {name: auc / (1 - auc) for name, auc in aucs.items()}
    unit = next(iter(odds.values()))
    weights = {name: max(LEAST_WEIGHT, round(each / unit, 2)) for name, each in odds.items()}
    Lesson({name: calibration for name, (calibration, _) in assessed.items()}, weights).save(path)
    return aucs
