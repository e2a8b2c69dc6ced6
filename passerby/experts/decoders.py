"""How each family of ONNX detectors lays out its answer.

A decoder takes the model's outputs, the width and height of its input and the index of the person
class, and gives every candidate in the input's pixels.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from passerby.detections import Detections, Floats
from passerby.experts.runtime import Tensor

Size = tuple[int, int]
Decoder = Callable[[Sequence[Tensor], Size, int], Detections]

SCORE_FLOOR = 0.03
STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
"""Of the usual YOLO heads, and of the P6 and P2 variants."""


def _from_centres(boxes: Floats, scores: Floats) -> Detections:
    kept = scores >= SCORE_FLOOR
    boxes = boxes[kept].astype(np.float32)
    return Detections.of(np.c_[boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]], scores[kept])


def _from_corners(boxes: Floats, scores: Floats, wanted: Tensor) -> Detections:
    kept = wanted & (scores >= SCORE_FLOOR)
    boxes = boxes[kept].astype(np.float32)
    return Detections.of(np.c_[boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], scores[kept])


def strides_for(size: Size, cells: float) -> tuple[int, ...] | None:
    """Returns the strides of the YOLO head that has that many cells for an input of that size."""
    width, height = size
    fits = (s for s in STRIDES if sum((width // step) * (height // step) for step in s) == cells)
    return next(fits, None)


@lru_cache(maxsize=64)
def _grid(size: Size, cells: int) -> Floats:
    """Returns the column, row and stride of each cell."""
    levels = []
    for stride in strides_for(size, cells) or ():
        rows, columns = np.indices((size[1] // stride, size[0] // stride)).reshape(2, -1)
        levels.append(np.c_[columns, rows, np.full(len(rows), stride)])
    return np.concatenate(levels, dtype=np.float32)


def yolox(outputs: Sequence[Tensor], size: Size, person: int) -> Detections:
    """Reads a row for each cell: offset, logarithm of the size, objectness and class scores."""
    rows = outputs[0][0]
    scores = rows[:, 4] * rows[:, 5 + person]
    kept = scores >= SCORE_FLOOR
    grid, raw = _grid(size, len(rows))[kept], rows[kept, :4]
    boxes = np.c_[raw[:, :2] + grid[:, :2], np.exp(raw[:, 2:])] * grid[:, 2:]
    return _from_centres(boxes, scores[kept])


def yolov5(outputs: Sequence[Tensor], size: Size, person: int) -> Detections:
    """Reads a row for each anchor: centre and size in pixels, objectness and class scores."""
    rows = outputs[0][0]
    return _from_centres(rows[:, :4], rows[:, 4] * rows[:, 5 + person])


def yolov8(outputs: Sequence[Tensor], size: Size, person: int) -> Detections:
    """Reads a column for each cell: centre and size in pixels, and class scores."""
    columns = outputs[0][0]
    return _from_centres(columns[:4].T, columns[4 + person])


def finished_rows(outputs: Sequence[Tensor], size: Size, person: int) -> Detections:
    """Reads a row for each object, as from YOLOv10 or NMS in the graph: corners, score, class."""
    rows = outputs[0][0]
    return _from_corners(rows[:, :4], rows[:, 4], rows[:, 5] == person)


def query_rows(outputs: Sequence[Tensor], size: Size, person: int) -> Detections:
    """Reads Ultralytics' older RT-DETR: each query's centre and size as fractions, and scores."""
    rows = outputs[0][0]
    return _from_centres(rows[:, :4] * np.tile(size, 2), rows[:, 4 + person])


def finished_queries(outputs: Sequence[Tensor], size: Size, person: int) -> Detections:
    """Reads Ultralytics' newer RT-DETR: centre and size as fractions, score and class."""
    rows = outputs[0][0]
    return _from_centres(rows[:, :4] * np.tile(size, 2), rows[:, 4] * (rows[:, 5] == person))


def softmax_queries(outputs: Sequence[Tensor], size: Size, person: int) -> Detections:
    """Class logits that compete with a last one for "no object", and fractional boxes. DETR."""
    logits, boxes = (output[0].astype(np.float32) for output in outputs)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return _from_centres(boxes * np.tile(size, 2), odds[:, person] / odds.sum(axis=1))


def sigmoid_queries(outputs: Sequence[Tensor], size: Size, person: int) -> Detections:
    """Reads Hugging Face's RT-DETR and D-FINE: independent class logits, and fractional boxes."""
    logits, boxes = (output[0].astype(np.float32) for output in outputs)
    return _from_centres(boxes * np.tile(size, 2), 0.5 + 0.5 * np.tanh(logits[:, person] / 2))


def labelled_boxes(outputs: Sequence[Tensor], size: Size, person: int) -> Detections:
    """Classes, corners in pixels and scores. RT-DETR and D-FINE as their authors export them."""
    labels, boxes, scores = (output[0] for output in outputs)
    return _from_corners(boxes, scores, labels == person)
