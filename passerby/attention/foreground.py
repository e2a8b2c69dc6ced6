"""Background subtraction with shadows removed, which gives the `silhouette` expert its blobs.

Fernández-Carbajales, García and Martínez (2008), section 3, cite a scheme without defining it.
This is OpenCV's mixture of Gaussians, to which a shadow is somewhat darker than the background
and of the same colour.
"""

import math

import cv2
import numpy as np

from passerby.detections import Image
from passerby.video.frames import Picture

_LONG_SIDE_PX = 384
_MEMORY_S = 120.0  # what stands still for a tenth of this becomes background
_FIRST_MEMORY_S = 10.0  # short, to forget soon whoever stood in the first picture
_MEMORY_GROWTH = 4.0  # seconds of memory gained for each second watched
_VARIANCES = 20.0  # a pixel's squared distance from the background, at which it is foreground
_DARKEST_SHADOW = 0.55  # as a share of the background's brightness
_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 9))  # joins a body, but not neighbours


class Foreground:
    """One fixed camera's moving things. It starts again when the picture's size changes."""

    def __init__(self) -> None:
        self._model = cv2.createBackgroundSubtractorMOG2(varThreshold=_VARIANCES)
        self._model.setShadowThreshold(_DARKEST_SHADOW)
        self._model.setNMixtures(3)
        self._source_size = (0, 0)
        self._start_s = self._last_s = 0.0

    def update(self, picture: Picture, pts_s: float) -> Image:
        """Returns the whole picture's mask, at most 384 px long, in which 255 is foreground."""
        width, height = picture.width, picture.height
        scale = min(1, _LONG_SIDE_PX / max(width, height))
        image = picture.bgr(size=(max(round(width * scale), 1), max(round(height * scale), 1)))
        if (width, height) != self._source_size:
            self._source_size, self._start_s, self._last_s = (width, height), pts_s, pts_s
            self._model.apply(image, learningRate=1)
            return np.zeros(image.shape[:2], np.uint8)

        memory_s = min(_MEMORY_S, _FIRST_MEMORY_S + _MEMORY_GROWTH * max(pts_s - self._start_s, 0))
        rate = -math.expm1(-max(pts_s - self._last_s, 0) / memory_s)
        self._last_s = pts_s
        labels = self._model.apply(image, learningRate=rate)
        _, mask = cv2.threshold(labels, self._model.getShadowValue(), 255, cv2.THRESH_BINARY)
        return cv2.morphologyEx(cv2.medianBlur(mask, 3), cv2.MORPH_CLOSE, _GAP)
