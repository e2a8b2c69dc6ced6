"""A part-based detector: a star model over the body-part maps, after Felzenszwalb et al. (2010).

A window scores the mean of its parts. A part scores by how far its rectangle stands out from the
surroundings on its own map, and may slide sideways at a price.
"""

from pathlib import Path

import cv2
import numpy as np

from passerby.config.detectors import Pool
from passerby.detections import Detections, Floats, Image, clip
from passerby.experts.body_parts import MAP_STEP_PX, BodyParts, PartWindows
from passerby.experts.shipped import PERSON_PX
from passerby.experts.suppression import one_window_each
from passerby.messages.traits import Traits

HEIGHTS = (8, 10, 12, 14, 16, 18, 21, 24, 28, 32, 37)
"""Of the windows, in cells of the maps: from about half of `PERSON_PX` to 2.5 times."""
ASPECTS = (0.32, 0.44)
"""Width over height: standing, and in mid-stride."""
MARGIN = 0.1
"""The depth of a part's surroundings, as a fraction of the window's height."""
SURROUND_WEIGHT = 0.8
SLIDE_COST = 0.02
SCORE_FLOOR = 0.05


def _window_scores(windows: PartWindows, width: int, height: int) -> Floats:
    margin = max(1, round(MARGIN * height))
    contrast = windows.means(width, height) - SURROUND_WEIGHT * windows.means(width, height, margin)
    slid = np.maximum(contrast[..., :-2], contrast[..., 2:]) - SLIDE_COST
    np.maximum(contrast[..., 1:-1], slid, out=contrast[..., 1:-1])
    scores: Floats = contrast.mean(axis=0)
    return scores


class Parts:
    def __init__(self, pool: Pool, path: Path | None = None) -> None:
        self._body_parts = BodyParts(pool, path)
        self.traits = Traits(
            person_px=1.2 * PERSON_PX, provider=self._body_parts.provider, upright_only=True
        )

    def detect(self, image: Image) -> Detections:
        windows = PartWindows(self._body_parts.maps(image), max(HEIGHTS))
        candidates = []
        for width, height in sorted({(round(a * h), h) for a in ASPECTS for h in HEIGHTS}):
            scores = _window_scores(windows, width, height)
            peaks = (scores > SCORE_FLOOR) & (scores == cv2.dilate(scores, np.ones((3, 3))))
            rows, columns = np.nonzero(peaks)
            boxes = np.empty((len(rows), 4))
            boxes[:, 0], boxes[:, 1] = columns - width // 2, rows - height // 2
            boxes[:, 2:] = width, height
            candidates.append(Detections.of(boxes * MAP_STEP_PX, scores[peaks]))
        found = Detections.concatenate(candidates)
        inside = clip(found.boxes, image.shape[1], image.shape[0])
        return one_window_each(Detections(inside, found.scores))
