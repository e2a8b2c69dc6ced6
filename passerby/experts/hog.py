"""Histograms of oriented gradients with a linear SVM (Dalal and Triggs, 2005), from OpenCV."""

import cv2
import numpy as np

from passerby.config.detectors import Pool
from passerby.detections import Detections, Image, clip
from passerby.experts.runtime import pad
from passerby.experts.suppression import one_window_each
from passerby.messages.traits import Traits

WINDOW_PX = (64, 128)
PERSON_IN_WINDOW = np.array([0.22, 0.125, 0.56, 0.75])
"""The person's box as fractions of the window, which also holds some background."""
PERSON_PX = 120
"""The window finds nobody under 96 px, so people are shown a quarter taller than that."""
MARGIN_FLOOR = -0.5
SCALE_STEP = 1.08


class Hog:
    def __init__(self, pool: Pool) -> None:
        cv2.setNumThreads(pool.threads)
        self._descriptor = cv2.HOGDescriptor()
        self._descriptor.setSVMDetector(np.array(cv2.HOGDescriptor.getDefaultPeopleDetector()))
        self.traits = Traits(person_px=PERSON_PX, upright_only=True)

    def detect(self, image: Image) -> Detections:
        height, width = image.shape[:2]
        # OpenCV reads past the end of a picture that is smaller than its window.
        shown = pad(image, max(width, WINDOW_PX[0]), max(height, WINDOW_PX[1]))
        windows, margins = self._descriptor.detectMultiScale(
            shown, MARGIN_FLOOR, (8, 8), (16, 16), SCALE_STEP, groupThreshold=0
        )
        found = Detections.of(windows, margins)
        boxes = np.tile(found.boxes[:, 2:], 2) * PERSON_IN_WINDOW
        boxes[:, :2] += found.boxes[:, :2]
        scores = 1 / (1 + np.exp(-found.scores))
        return one_window_each(Detections.of(clip(boxes, width, height), scores))
