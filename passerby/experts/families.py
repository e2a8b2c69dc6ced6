"""Recognises the family of an ONNX detector from what it answers to a blank picture.

Declared shapes would not do: in a dynamic export they are only names.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from passerby.experts import decoders
from passerby.experts.decoders import Decoder, Size, strides_for
from passerby.experts.runtime import Tensor

Pixels = Literal["bgr", "rgb", "imagenet"]
"""BGR from 0 to 255, RGB from 0 to 1, or RGB less ImageNet's mean over its deviation."""


@dataclass(frozen=True)
class Family:
    name: str
    decode: Decoder
    outputs: tuple[str, ...]
    """The outputs that `decode` takes, in its order."""
    classes: int | None
    pixels: Pixels = "rgb"
    side_step_px: int = 32


def _grid_families(name: str, output: Tensor, size: Size) -> list[Family]:
    _, rows, columns = output.shape
    if columns >= 6 and (strides := strides_for(size, rows)):
        yolox = Family("yolox", decoders.yolox, (name,), columns - 5, "bgr", strides[-1])
        if output[0, :, 0].max() <= size[0] / 2:
            return [yolox]
        # YOLOX that was exported with --decode_in_inference differs from YOLOv6 only in its input.
        decoded = replace(yolox, decode=decoders.yolov5)
        yolov6 = replace(decoded, name="yolov6", pixels="rgb")
        has_objectness = (output[0, :, 4] != 1).any()  # From version 2.0 on, YOLOv6 has none.
        return [decoded, yolov6] if has_objectness else [yolov6, decoded]
    if columns >= 6 and (strides := strides_for(size, rows / 3)):
        return [Family("yolov5", decoders.yolov5, (name,), columns - 5, "rgb", strides[-1])]
    if rows >= 5 and (strides := strides_for(size, columns)):
        return [Family("yolov8", decoders.yolov8, (name,), rows - 4, "rgb", strides[-1])]
    if columns == 6 and (output[0, :, 5] % 1 == 0).all():
        if 0 < output[0, :, :4].max(initial=0) <= 1:
            return [Family("rt-detr", decoders.finished_queries, (name,), None)]
        return [Family("yolov10", decoders.finished_rows, (name,), None)]
    if columns >= 5 and rows and 0 <= output.min() <= output.max() <= 1:
        return [Family("rt-detr", decoders.query_rows, (name,), columns - 4)]
    return []


def recognise(outputs: Mapping[str, Tensor], size: Size) -> list[Family]:
    """Returns the families that give these outputs for a blank picture, the likeliest first."""
    if {"labels", "boxes", "scores"} <= outputs.keys():
        return [Family("rt-detr", decoders.labelled_boxes, ("labels", "boxes", "scores"), None)]
    scores = next((name for name in ("logits", "pred_logits") if name in outputs), None)
    if scores and "pred_boxes" in outputs:
        logits, names = outputs[scores][0], (scores, "pred_boxes")
        classes = logits.shape[1]
        if (logits[:, -1] > 0).mean() > 0.5:  # only a "no object" class is sure of a blank picture
            return [Family("detr", decoders.softmax_queries, names, classes - 1, "imagenet")]
        return [Family("rt-detr", decoders.sigmoid_queries, names, classes)]
    name, first = next(iter(outputs.items()))
    return _grid_families(name, first, size) if first.ndim == 3 else []
