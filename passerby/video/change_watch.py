"""Notices a change between pictures that are seconds apart, except where there always is one."""

import math
from collections import deque

import cv2
import numpy as np

from passerby.detections import Image
from passerby.video.frames import Picture

CELLS = 40_000  # as attention has, so that this sees whatever that would
MIN_CONTRAST, MIN_CHANGED_CELLS = 11, 4
KEPT = 8  # comparisons. A cell that has changed in half of them is restless.
MAX_RESTLESS_SHARE = 0.05  # of the picture: a clock or a screen, and no place for a person to hide
_ALONG_A_LINE = np.ones((3, 41), np.uint8)  # A clock's minutes lie beside its seconds.


class ChangeWatch:
    def __init__(self) -> None:
        self._before: Image | None = None
        self._changes: deque[Image] = deque(maxlen=KEPT)
        self._restless: Image | None = None

    @property
    def is_restless(self) -> bool:
        """Whether too much of the picture changes all the time."""
        return self._restless is not None and self._restless.mean() > MAX_RESTLESS_SHARE

    def compare_with(self, picture: Picture) -> None:
        self._before = _reduced(picture)

    def differs(self, picture: Picture) -> bool:
        return self._matters(self._changed(_reduced(picture)))

    def follow(self, picture: Picture, *, learn: bool) -> bool:
        """Returns whether the picture differs, and compares the next one with it."""
        changed = self._changed(now := _reduced(picture))
        matters, self._before = self._matters(changed), now
        if changed is None:
            self._changes.clear()
            self._restless = None
        elif learn:
            self._changes.append(changed)
            often = np.sum(self._changes, axis=0, dtype=np.uint8) >= max(len(self._changes) / 2, 2)
            self._restless = cv2.dilate(np.asarray(often, np.uint8), _ALONG_A_LINE)
        return matters

    def _changed(self, now: Image) -> Image | None:
        if self._before is None or self._before.shape != now.shape:
            return None
        return (cv2.absdiff(now, self._before) > MIN_CONTRAST).view(np.uint8)

    def _matters(self, changed: Image | None) -> bool:
        if changed is not None and self._restless is not None:
            changed = cv2.subtract(changed, self._restless)
        return changed is None or cv2.countNonZero(changed) >= MIN_CHANGED_CELLS


def _reduced(picture: Picture) -> Image:
    """Halving a picture of twice the size averages more of the sensor's noise away."""
    shrink = min(0.5, math.sqrt(CELLS / (picture.width * picture.height)))
    width, height = (max(1, round(side * shrink)) for side in (picture.width, picture.height))
    return cv2.resize(picture.grey((2 * width, 2 * height)), (width, height))
