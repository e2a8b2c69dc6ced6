"""Body-part maps from DINOv2's features, which owe nothing to the built-in detector."""

import math
from itertools import pairwise, product

import cv2
import numpy as np

from passerby.config.detectors import Pool
from passerby.detections import Floats, Image
from passerby.experts.body_parts import MAP_STEP_PX
from passerby.experts.dino import CLOSE_UP_PATCHES, PATCH_PX, Half, Head, on_patches, standardised
from passerby.experts.shipped import WEIGHTS

PERSON_PX = 84
CELLS = 2  # along each side of a patch
MAPS = 4
WINDOW_PX = 24 * PATCH_PX  # Attention costs the square of the area, so more is seen in pieces.
CLOSE_UP_AREA = 150 * 150
DOUBTED, CERTAIN = 0.35, 0.65
"""Parts count only near a place where their sum passes the first, and fully from the second."""
_NEAR = np.ones((13, 13), np.uint8)  # in cells of the maps: about half a person


def patch_features(tokens: Floats, grid: tuple[int, int]) -> Floats:
    """Returns what the head reads: for each patch, its token and the mean of those around it."""
    patches = standardised(tokens[1:])
    around = np.pad(patches.reshape(*grid, -1), ((1, 1), (1, 1), (0, 0)), "edge")
    around = around[:-2] + around[1:-1] + around[2:]
    around = around[:, :-2] + around[:, 1:-1] + around[:, 2:]
    return np.hstack([patches, around.reshape(patches.shape) / 9])


def _spans(side: int) -> list[slice]:
    edges = np.linspace(0, side, math.ceil(side * MAP_STEP_PX / WINDOW_PX) + 1).round().astype(int)
    return [slice(*span) for span in pairwise(edges.tolist())]


class DinoParts:
    def __init__(self, pool: Pool) -> None:
        self._lower, self._head = Half("lower", pool), Head(WEIGHTS / "segmentation.npz")
        self.provider = self._lower.provider

    def maps(self, image: Image) -> Floats:
        """Returns the head, trunk, legs and outline maps, with a value from 0 to 1 for each 4
        px."""
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        rows, columns = (math.ceil(side / MAP_STEP_PX) for side in image.shape[:2])
        patches = CLOSE_UP_PATCHES if math.prod(image.shape[:2]) <= CLOSE_UP_AREA else None
        maps = np.empty((rows, columns, MAPS), np.float32)
        for down, across in product(_spans(rows), _spans(columns)):
            window = tuple(
                slice(s.start * MAP_STEP_PX, s.stop * MAP_STEP_PX) for s in (down, across)
            )
            cells = self._cells(on_patches(image[window], patches))
            maps[down, across] = cv2.resize(cells, maps[down, across].shape[1::-1])
        maps = maps.transpose(2, 0, 1).copy()
        peaks = cv2.dilate(maps[:3].sum(axis=0), _NEAR)
        maps *= ((peaks - DOUBTED) / (CERTAIN - DOUBTED)).clip(0, 1)
        return maps

    def _cells(self, picture: Image) -> Floats:
        rows, columns = (side // PATCH_PX for side in picture.shape[:2])
        logits = self._head(patch_features(self._lower(picture), (rows, columns)))
        logits = logits.reshape(rows, columns, CELLS, CELLS, MAPS).transpose(0, 2, 1, 3, 4)
        cells: Floats = 0.5 + 0.5 * np.tanh(logits.reshape(rows * CELLS, -1, MAPS) / 2)
        return cells
