"""Runs one of the nets that ship with Passerby. docs/model-card.md describes them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from passerby.config.detectors import Pool
from passerby.detections import Floats, Image
from passerby.errors import InputError
from passerby.experts.batching import in_batches
from passerby.experts.providers import ShapeRange
from passerby.experts.runtime import OnnxSession, pad_to_multiple

WEIGHTS = Path(__file__).with_name("weights")
PERSON_PX = 56
SIDE_STEP_PX = 16
ENGINE_SIDE_PX = 2048
"""The longest side that a TensorRT engine is built for. Its memory grows with the square."""
USUAL_SIDE_PX = 512
"""TensorRT tunes for this, which has about the area of a full mosaic."""
CONTEXT_PX = 256
"""What each piece of a longer picture has of its neighbour: several times a person's size."""


class ShippedNet:
    """`path` is a net from `python -m training` to use in place of the shipped one."""

    def __init__(self, head: Literal["detector", "parts"], pool: Pool, path: Path | None) -> None:
        # 8 bits run twice as fast on a CPU. The other providers would expand them to floats.
        precision = "int8" if pool.provider == "cpu" else "float"
        sides = SIDE_STEP_PX, USUAL_SIDE_PX, ENGINE_SIDE_PX
        shapes = ShapeRange("picture", *((1, side, side, 4) for side in sides))
        self._session = OnnxSession(
            path or WEIGHTS / f"{head}-{precision}.onnx", pool, None, shapes
        )
        self._longest_px = ENGINE_SIDE_PX if pool.provider == "tensorrt" else math.inf
        if self._session.outputs != [head]:
            raise InputError(
                f"{path} is not a {head} net from Passerby's training. "
                "Give any other ONNX file as `model:`, without `path:`."
            )
        self.provider = self._session.provider

    def __call__(self, image: Image) -> Floats:
        """Returns the head's logits, channels × rows × columns, for the picture padded right and
        below."""
        return self.run_all([image], 1)[0]

    def run_all(self, images: Sequence[Image], batch: int) -> list[Floats]:
        """Returns the logits of each picture, with at most `batch` in one inference."""
        # The fourth channel is ignored: the fast 8-bit kernels read channels in fours.
        pictures = [
            cv2.cvtColor(pad_to_multiple(image, SIDE_STEP_PX), cv2.COLOR_BGR2BGRA)
            for image in images
        ]
        return in_batches(pictures, batch, lambda stack: list(self._run(stack)))

    def _run(self, stack: Image) -> Floats:
        """Runs pictures that are too long for the engine in two halves that overlap."""
        axis = 2 if stack.shape[2] > stack.shape[1] else 1
        if (length := stack.shape[axis]) <= self._longest_px:
            logits: Floats = self._session.run({"picture": stack})[0]
            return logits
        cut = length // 2 // CONTEXT_PX * CONTEXT_PX  # which keeps the net's coarsest grid in place
        first = self._run(stack.take(range(cut + CONTEXT_PX), axis))
        second = self._run(stack.take(range(cut - CONTEXT_PX, length), axis))
        context = first.shape[axis + 1] * CONTEXT_PX // (cut + CONTEXT_PX)
        halves = np.split(first, [-context], axis + 1)[0], np.split(second, [context], axis + 1)[1]
        return np.concatenate(halves, axis + 1)
