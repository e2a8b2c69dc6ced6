"""The detector that ships with Passerby. docs/model-card.md describes it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from passerby.config.detectors import Pool
from passerby.detections import Detections, Floats, Image, clip, iou
from passerby.experts.shipped import ShippedNet
from passerby.messages.traits import Traits

CELL_PX = 8
TYPICAL_BOX_PX = (24.0, 56.0)
"""The net gives a box's size as the logarithm of its ratio to this."""

SHOWN_PX = 68
"""The size at which it is shown a person. At 56, it misses many small people in dim light."""
SCORE_FLOOR = 0.05
MAX_IOU = 0.5
VOTING_IOU = 0.6
MAX_CANDIDATES = 3000
"""Cells kept before suppression, whose cost grows with their square: enough for 400 people."""

_LOGIT_FLOOR = math.log(SCORE_FLOOR / (1 - SCORE_FLOOR))


class Builtin:
    def __init__(self, pool: Pool, path: Path | None = None, batch: int = 1) -> None:
        self._net, self._batch = ShippedNet("detector", pool, path), batch
        self.traits = Traits(person_px=SHOWN_PX, provider=self._net.provider)

    def detect(self, image: Image) -> Detections:
        return _people(self._net(image), image)

    def detect_all(self, images: Sequence[Image]) -> list[Detections]:
        return list(map(_people, self._net.run_all(images, self._batch), images))


def _people(cells: Floats, image: Image) -> Detections:
    """Returns the boxes that the net's logits for a picture stand for."""
    rows, columns = np.nonzero(cells[0] > _LOGIT_FLOOR)
    if not len(rows):
        return Detections.of()
    chosen = cells[:, rows, columns].T
    sizes = np.exp(chosen[:, 3:]) * TYPICAL_BOX_PX
    centres = (np.array([columns, rows]).T + 0.5 + chosen[:, 1:3]) * CELL_PX
    height, width = image.shape[:2]
    boxes = clip(np.concatenate([centres - sizes / 2, sizes], axis=1), width, height)
    found = Detections.of(boxes, 1 / (1 + np.exp(-chosen[:, 0])))
    found = found[found.boxes[:, 2:].min(axis=1) >= 1]
    if len(found) > MAX_CANDIDATES:
        found = found[np.argsort(-found.scores, kind="stable")[:MAX_CANDIDATES]]
    kept = found.suppress(MAX_IOU)
    # Several cells see each person, and their mean box is steadier than the best cell's.
    say = (iou(kept.boxes, found.boxes) > VOTING_IOU) * found.scores
    return Detections.of(say @ found.boxes / say.sum(axis=1, keepdims=True), kept.scores)
