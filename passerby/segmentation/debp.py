"""People-background segmentation from body parts (2015, section 3.1).

It errs towards people: a piece of background taken for a person costs little, and the reverse
costs a detection.
"""

import cv2
import numpy as np

from passerby.detections import Floats, Image
from passerby.experts.body_parts import PartWindows

HEIGHTS = (8, 12, 17, 24, 33)
"""Of the people that parts are extended to, in cells of the maps."""
ASPECT = 0.36
DOUBTED, CERTAIN = 0.03, 0.5
"""Confidences up to the first become 0, and from the second on 1: the bias towards people."""
MASK_LEVEL = 32
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def debp_map(maps: Floats) -> Image:
    """Makes the Dependent Extended Body Parts map, 0–255, from the four part maps.

    The parts depend on each other through a person-shaped window, whose confidence is then
    extended over the whole window. A part seen alone still keeps its own place, so that someone
    seated or mostly hidden is not lost.
    """
    windows = PartWindows(maps, max(HEIGHTS))
    fused = np.maximum(np.minimum(maps[:3].sum(axis=0), 1), maps[3])
    for height in HEIGHTS:
        width = round(ASPECT * height)
        together = windows.means(width, height).prod(axis=0)
        together *= together == cv2.dilate(together, _NEIGHBOURS)  # only where it fits best
        # Dilation mirrors its kernel, hence the anchor on the other side of the middle.
        anchor = ((width - 1) // 2, (height - 1) // 2)
        extended = cv2.dilate(together, np.ones((height, width), np.uint8), anchor=anchor)
        np.maximum(fused, extended, out=fused)
    stretched: Image = (
        ((fused - DOUBTED) * (255 / (CERTAIN - DOUBTED))).clip(0, 255).astype(np.uint8)
    )
    return stretched


def debp_mask(confidence: Image) -> Image:
    """Makes DEBP-P, 0 or 255: the map binarised, with gaps closed, specks removed and a rim."""
    _, mask = cv2.threshold(confidence, MASK_LEVEL, 255, cv2.THRESH_BINARY)
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _NEIGHBOURS)
    return cv2.dilate(cv2.morphologyEx(closed, cv2.MORPH_OPEN, _NEIGHBOURS), _CROSS)
