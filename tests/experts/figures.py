"""A drawn person's silhouette."""

import cv2
import numpy as np

_RIGHT_SIDE = [(0, 0), (4, 1), (6, 6), (5, 12), (3, 15), (13, 19), (18, 50), (14, 51), (10, 30),
               (10, 55), (13, 100), (6, 100), (0, 60)]  # fmt: skip


def figure(height, *, stretch=1.0, top=(80, 20), size=(160, 200)):
    """A mask of `size` with a standing person, the top of whose head is at `top`."""
    right = np.array(_RIGHT_SIDE) * [stretch * height / 100, height / 100]
    outline = np.vstack([right, right[::-1] * [-1, 1]]) + top
    return cv2.fillPoly(np.zeros(size[::-1], np.uint8), [outline.round().astype(np.int32)], 255)
