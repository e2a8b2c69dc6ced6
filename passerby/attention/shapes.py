"""Finds what stands out from the empty scene, whether or not it moves."""

import cv2
import numpy as np

from passerby.detections import Floats, Image

SHADOW = 0.25  # of the scene's brightness: a smaller change may be a shadow
RELIT_EXPOSURE = 1.6  # a larger ratio is another light, and no camera adjusting itself
RELIT_SHARE = 0.5  # of the picture: with more of it changed, the scene is no guide
_SPECK = np.ones((2, 2), np.uint8)


def find_shapes(now: Image, scene: Floats, threshold: Image) -> Image | None:
    """Returns a mask of half the size, with its rows packed into bits.

    The result is None if the picture has changed too much to be compared with the scene.
    """
    ratios = ((now[::7, ::7] + np.float32(8)) / (scene[::7, ::7] + 8)).ravel()
    exposure = float(np.partition(ratios, len(ratios) // 2)[len(ratios) // 2])
    if not 1 / RELIT_EXPOSURE < exposure < RELIT_EXPOSURE:
        return None
    empty = cv2.convertScaleAbs(scene, alpha=exposure, beta=8 * (exposure - 1))
    least = cv2.max(threshold, cv2.convertScaleAbs(empty, alpha=SHADOW))
    differs = cv2.compare(cv2.absdiff(now, empty), least, cv2.CMP_GT)
    if cv2.countNonZero(differs) > RELIT_SHARE * differs.size:
        return None
    size = (max(now.shape[1] // 16, 1) * 8, max(now.shape[0] // 2, 1))
    halved = cv2.resize(cv2.morphologyEx(differs, cv2.MORPH_OPEN, _SPECK), size)
    return np.packbits(halved > 127, axis=1)
