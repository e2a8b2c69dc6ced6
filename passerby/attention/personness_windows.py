"""The features of personness: normed gradients and skin colour in 8×8 cells of every window.

From "Real-time Human Detection based on Personness Estimation", after Cheng et al.'s BING.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from passerby.detections import Boxes, Floats, Image
from passerby.pairs import Integers

CELLS = 8
LONG_SIDE_PX = 640
"""Longer pictures are reduced to this, and window shapes are in its pixels."""
Shapes = tuple[tuple[int, int], ...]
"""Widths and heights."""
PERSON_SHAPES: Shapes = tuple(
    (round(32 * 2 ** (step / 2) * aspect), round(32 * 2 ** (step / 2)))
    for step in range(9)
    for aspect in (0.35, 0.5, 0.71, 1.0)
)
"""The 36 quantised shapes: nine heights, none of them wider than it is tall."""

_ROOTS = np.sqrt(np.linspace(0, 1, 256, dtype=np.float32))
_SKIN_POINTS = np.array([(3, 1), (3, 2), (4, 1), (4, 2)])  # column and row: head and neck
_SKIN_YCRCB = np.array([40, 135, 80]), np.array([255, 173, 127])
_LEAST_COLOUR = 1.5  # deviation of chroma at a given brightness; infrared video has about none


@dataclass(frozen=True)
class Layout:
    """Where each shape's map lies in one sheet, so that each step is one call for all shapes."""

    places: Integers
    """For each shape: x, y, width and height in the sheet; zeros if no such window fits."""
    shape_at: Integers
    """For each cell of the sheet, the shape of the window that starts there, or -1."""


@lru_cache(maxsize=16)
def _layout(width: int, height: int, shapes: Shapes) -> Layout:
    sizes = np.rint(CELLS * np.array([width, height]) / np.array(shapes)).astype(np.intp)
    places = np.zeros((len(shapes), 4), np.intp)
    sheet_width = max(int(sizes[:, 0].max() + sizes[:, 0].max() // 2), CELLS)
    x = y = bottom = 0
    for shape in np.argsort(-sizes[:, 1], kind="stable"):
        columns, rows = sizes[shape]
        if min(columns, rows) >= CELLS:
            if x + columns > sheet_width:
                x, y = 0, bottom
            places[shape] = x, y, columns, rows
            x, bottom = x + columns, max(bottom, y + rows)
    shape_at = np.full((max(bottom, CELLS), sheet_width), -1, np.int8)
    for shape, (x, y, columns, rows) in enumerate(places):
        if columns:
            shape_at[y : y + rows - CELLS + 1, x : x + columns - CELLS + 1] = shape
    return Layout(places, shape_at)


class Windows:
    """Every window of a picture, each named by its top-left cell's flat index in the sheet."""

    def __init__(self, image: Image, shapes: Shapes) -> None:
        self._size = np.array(image.shape[1::-1])
        scale = min(1, LONG_SIDE_PX / max(image.shape[:2]))
        if scale < 1:
            image = cv2.resize(image, np.maximum(self._size * scale, 1).astype(int).tolist())
        self._image = image
        self.layout = _layout(image.shape[1], image.shape[0], shapes)
        self.gradients = self._normed_gradients()
        """The sheet of NG maps, between 0 and 1."""

    def _normed_gradients(self) -> Floats:
        """The square root, which the paper does not take, stops a few hard edges from ruling."""
        image = self._image
        level = _gradient_norm(
            image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        )
        pyramid = [level]
        sheet = np.zeros(self.layout.shape_at.shape, np.uint8)
        for x, y, columns, rows in self.layout.places[self.layout.places[:, 2] > 0].tolist():
            halvings = max(int(math.log2(min(level.shape[1] / columns, level.shape[0] / rows))), 0)
            while len(pyramid) <= halvings:
                pyramid.append(cv2.pyrDown(pyramid[-1]))
            sheet[y : y + rows, x : x + columns] = cv2.resize(pyramid[halvings], (columns, rows))
        return np.asarray(cv2.LUT(sheet, _ROOTS), np.float32)

    def shapes(self, cells: Integers) -> Integers:
        return self.layout.shape_at.take(cells)

    def boxes(self, cells: Integers) -> Boxes:
        """Returns the windows in the pixels of the picture that was given."""
        places = self.layout.places[self.shapes(cells)]
        rows, columns = np.divmod(cells, self.gradients.shape[1])
        cell_px = self._size / places[:, 2:]
        corners = np.stack([columns, rows], axis=1) - places[:, :2]
        return np.concatenate([corners * cell_px, CELLS * cell_px], axis=1, dtype=np.float32)

    def skin(self, boxes: Boxes) -> Floats | None:
        """Returns how much skin there is around each box's four points, or None for a grey
        picture."""
        if self._image.ndim == 2:
            return None
        half = [(side + 1) // 2 for side in self._image.shape[1::-1]]
        small = cv2.resize(self._image, half, interpolation=cv2.INTER_NEAREST)
        ycrcb = cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb)
        if _is_monochrome(ycrcb):
            return None
        skin = cv2.blur(cv2.inRange(ycrcb, *_SKIN_YCRCB), (3, 3))
        points = boxes[:, None, :2] + boxes[:, None, 2:] * (_SKIN_POINTS + 0.5) / CELLS
        x, y = (points * (np.array(skin.shape[::-1]) / self._size)).astype(np.intp).T
        found: Floats = skin[y, x].T / np.float32(255)
        return found


def _gradient_norm(grey: Image) -> Image:
    """Returns min(|gx| + |gy|, 255)."""
    across = cv2.convertScaleAbs(cv2.Sobel(grey, cv2.CV_16S, 1, 0, ksize=1))
    down = cv2.convertScaleAbs(cv2.Sobel(grey, cv2.CV_16S, 0, 1, ksize=1))
    return cv2.add(across, down)


def _is_monochrome(ycrcb: Image) -> bool:
    """Whether the picture is grey or has one tint, so that brightness explains the chroma."""
    pixels = ycrcb[::8, ::8].reshape(-1, 3).astype(np.float32)
    pixels -= pixels.mean(axis=0)
    covariance = pixels.T @ pixels / len(pixels)
    unexplained = covariance.diagonal()[1:] - covariance[0, 1:] ** 2 / (covariance[0, 0] + 1e-6)
    return bool(unexplained.sum() < _LEAST_COLOUR**2)
