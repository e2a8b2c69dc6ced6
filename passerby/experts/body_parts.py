"""Confidence maps for head, trunk and legs, shared by the `parts` expert and the segmentation."""

import math
from pathlib import Path

import cv2
import numpy as np

from passerby.config.detectors import Pool
from passerby.detections import Floats, Image
from passerby.experts.shipped import ShippedNet

MAP_STEP_PX = 4
PART_BANDS = ((0.0, 0.2), (0.2, 0.55), (0.55, 1.0))
"""Where head, trunk and legs begin and end, as fractions of a person's height."""


class BodyParts:
    def __init__(self, pool: Pool, path: Path | None = None) -> None:
        self._net = ShippedNet("parts", pool, path)
        self.provider = self._net.provider

    def maps(self, image: Image) -> Floats:
        """Returns the head, trunk, legs and outline maps, with a value from 0 to 1 for each 4
        px."""
        logits = self._net(image)
        rows, columns = (math.ceil(side / MAP_STEP_PX) for side in image.shape[:2])
        confidence: Floats = 0.5 + 0.5 * np.tanh(logits[:, :rows, :columns] / 2)
        return confidence


class PartWindows:
    """Each part's mean confidence in its place in a person-shaped window, for every position.

    Sizes are in cells of the maps. A window's position is the cell at its middle, or the one
    after the middle where its side is even.
    """

    def __init__(self, maps: Floats, tallest: int) -> None:
        self._shape = maps.shape[1:]
        self._border = border = tallest
        self._sums = [
            cv2.integral(
                cv2.copyMakeBorder(part, border, border, border, border, 0), sdepth=cv2.CV_32F
            )
            for part in maps[: len(PART_BANDS)]
        ]

    def means(self, width: int, height: int, margin: int = 0) -> Floats:
        """Returns 3 × rows × columns, with each part's rectangle grown by `margin` all round."""
        rows, columns = self._shape
        left = self._border - width // 2 - margin
        right = left + width + 2 * margin
        means = np.empty((len(PART_BANDS), rows, columns), np.float32)
        for mean, sums, band in zip(means, self._sums, PART_BANDS, strict=True):
            top, bottom = (self._border - height // 2 + round(edge * height) for edge in band)
            top, bottom = top - margin, bottom + margin
            strip = sums[bottom : bottom + rows] - sums[top : top + rows]
            np.subtract(
                strip[:, right : right + columns], strip[:, left : left + columns], out=mean
            )
            mean *= 1 / ((right - left) * (bottom - top))
        return means
