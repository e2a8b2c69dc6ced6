"""Tries a detector on photographs of people, since a misread model finds nobody and raises nothing.

docs/models.md credits the photographs.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from passerby.detections import Boxes, Detections, Image, as_boxes, iou

Detect = Callable[[Image], Detections]

PHOTOGRAPHS = {"astronaut.jpg": (0.03, 0.03, 0.69, 0.97), "photographer.jpg": (0, 0.12, 0.63, 0.88)}
"""Each is square, and has its person in this box, in fractions of the side."""
SIDES_PX = (320, 112)
"""As in a photograph, and about as a camera's crops show a person."""
MIN_SCORE = 0.25
"""The threshold below which the YOLO line's own tools show no box."""
MIN_BOX_SHARE = 0.1
"""Of the side. Fractions that are misread as pixels give boxes far smaller than this."""


def finds_somebody(detect: Detect) -> bool:
    """Whether it is fairly sure of a box in any photograph. It need not be the whole person."""
    return any(len(found) for found, _ in _answers(detect))


def merit(detect: Detect) -> float:
    """Returns how well it finds the people and nothing else, to compare readings of one model."""
    return sum(
        float((iou(person, found.boxes)[0] * found.scores).max()) / len(found)
        for found, person in _answers(detect)
        if len(found)
    )


def _answers(detect: Detect) -> Iterator[tuple[Detections, Boxes]]:
    """Yields the boxes that could be a person in each picture, and the true one."""
    for side in SIDES_PX:
        for name, person in PHOTOGRAPHS.items():
            data = np.fromfile(Path(__file__).with_name("people") / name, np.uint8)
            photograph = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
            found = detect(cv2.resize(photograph, (side, side), interpolation=cv2.INTER_AREA))
            sure = (found.scores >= MIN_SCORE) & (found.scores <= 1)
            large = found.boxes[:, 2:].max(axis=1) >= MIN_BOX_SHARE * side
            yield found[sure & large], as_boxes([person]) * side
