"""Boxes with scores: the one type in which every stage describes people in a picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Boxes = Floats
"""N × 4: x, y, width and height in pixels."""
Box = tuple[float, float, float, float]
Region = tuple[int, int, int, int]
"""x, y, width and height in whole pixels, inside the picture."""
Image = NDArray[Any]
"""Height × width × 3 in BGR order, or height × width; 8 bits."""


def as_boxes(boxes: ArrayLike) -> Boxes:
    return np.asarray(boxes, np.float32).reshape(-1, 4)


def areas(boxes: Boxes) -> Floats:
    return boxes[:, 2] * boxes[:, 3]


def centres(boxes: Boxes) -> Floats:
    return boxes[:, :2] + boxes[:, 2:] / 2


def cover(starts: Floats, lengths: Floats, cells: int) -> Floats:
    """Returns how much of each cell (columns) each span (rows) covers."""
    edges = np.arange(cells, dtype=np.float32)
    ends = np.minimum((starts + lengths)[:, None], edges + 1)
    covered: Floats = np.maximum(ends - np.maximum(starts[:, None], edges), 0)
    return covered


def share_inside(box: Box, other: Box) -> float:
    """Returns the share of one box that lies in another, in plain floats, which beat NumPy for a
    pair."""
    width = min(box[0] + box[2], other[0] + other[2]) - max(box[0], other[0])
    height = min(box[1] + box[3], other[1] + other[3]) - max(box[1], other[1])
    return width * height / (box[2] * box[3]) if width > 0 and height > 0 else 0.0


def overlap(a: Box, b: Box) -> float:
    """Returns the share of the smaller of two boxes that lies in the other."""
    return max(share_inside(a, b), share_inside(b, a))


def same_place(a: Box, b: Box) -> bool:
    """Whether two boxes each cover about two thirds of the other."""
    return min(share_inside(a, b), share_inside(b, a)) >= 0.65


def paired_intersections(a: Boxes, b: Boxes) -> Floats:
    """Returns the area that each box of `a` shares with the box of `b` in its position.

    Broadcasts.
    """
    width, height = (
        np.minimum(a[..., k] + a[..., k + 2], b[..., k] + b[..., k + 2])
        - np.maximum(a[..., k], b[..., k])
        for k in (0, 1)
    )
    shared: Floats = np.maximum(width, 0) * np.maximum(height, 0)
    return shared


def paired_iou(a: Boxes, b: Boxes) -> Floats:
    """Returns the IoU of each box of `a` with the box of `b` in its position."""
    shared = paired_intersections(a, b)
    union = a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared
    ratio: Floats = shared / np.maximum(union, 1e-9)
    return ratio


def intersections(a: Boxes, b: Boxes) -> Floats:
    """Returns the area that each box of `a` (rows) shares with each box of `b` (columns)."""
    return paired_intersections(a[:, None], b[None])


def iou(a: Boxes, b: Boxes) -> Floats:
    """Returns the IoU of each box of `a` (rows) with each box of `b` (columns)."""
    return paired_iou(a[:, None], b[None])


def clip(boxes: Boxes, width: float, height: float) -> Boxes:
    """Returns the part of each box that lies in a picture of that size."""
    size = np.array([width, height], np.float32)
    near = np.minimum(np.maximum(boxes[:, :2], 0), size)
    far = np.minimum(np.maximum(boxes[:, :2] + boxes[:, 2:], near), size)
    return np.concatenate([near, far - near], axis=1)


@dataclass(frozen=True)
class Detections:
    """People found in one picture, in columns."""

    boxes: Boxes
    scores: Floats

    @classmethod
    def of(cls, boxes: ArrayLike = (), scores: ArrayLike = ()) -> Self:
        """Makes detections from lists or arrays of any type. With no arguments, there is nobody."""
        return cls(as_boxes(boxes), np.asarray(scores, np.float32).reshape(-1))

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        found = [cls.of(), *parts]
        return cls(
            np.concatenate([part.boxes for part in found]),
            np.concatenate([part.scores for part in found]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> Self:
        return type(self)(self.boxes[chosen], self.scores[chosen])

    def suppress(self, max_iou: float) -> Self:
        """Does greedy non-maximum suppression. The result is in order of falling score."""
        import cv2  # only the actors that see pictures pay for this import

        kept = cv2.dnn.NMSBoxes(self.boxes.tolist(), self.scores.tolist(), 0, max_iou)
        return self[np.asarray(kept, np.intp)]
