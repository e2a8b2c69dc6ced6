"""DINOv2-small, whose features the verifier and the segmentation read.

It learnt without labels, and shares nothing with the built-in net, so its mistakes are its own. It
ships in two halves, because the segmentation needs only the first.
"""

import math
from pathlib import Path

import cv2
import numpy as np

from passerby.config.detectors import Pool
from passerby.detections import Floats, Image
from passerby.errors import InputError
from passerby.experts.runtime import OnnxSession
from passerby.experts.shipped import WEIGHTS

PATCH_PX = 14
CLOSE_UP_PATCHES = 36
"""What a close-up of one person is resized to. The time grows in step with it."""
CLOSE_UP_PX = 112
"""The size of a person in the close-up that the camera sends."""
SPREAD, MAX_GAIN = 45.0, 6.0
"""A picture whose grey levels deviate by less than the first is brightened, up to this factor."""


def on_patches(image: Image, patches: int | None = None) -> Image:
    """Resizes a picture to whole patches, about so many if given, and lifts it out of the dark."""
    height, width = image.shape[:2]
    scale = math.sqrt(patches / (width * height)) if patches else 1 / PATCH_PX
    size = tuple(max(2, round(side * scale)) * PATCH_PX for side in (width, height))
    method = cv2.INTER_AREA if size[1] < 0.7 * height else cv2.INTER_LINEAR
    resized = cv2.resize(image, size, interpolation=method)
    mean, deviation = (each.item() for each in cv2.meanStdDev(resized.reshape(-1, 1)))
    gain = min(max(SPREAD / max(deviation, 1), 1), MAX_GAIN)
    middle = mean + (1 - 1 / gain) * (114 - mean)
    return cv2.addWeighted(resized, gain, resized, 0, middle - gain * mean)


def standardised(tokens: Floats) -> Floats:
    """Gives each token a mean of 0 and a deviation of 1."""
    centred = tokens - tokens.mean(axis=-1, keepdims=True)
    result: Floats = centred / (centred.std(axis=-1, keepdims=True) + 1e-6)
    return result


class Half:
    """The lower half takes a picture, and the upper half takes the lower's tokens.

    Both give the class token, followed by one token for each patch, row by row.
    """

    def __init__(self, name: str, pool: Pool, folder: Path = WEIGHTS) -> None:
        if pool.provider == "tensorrt":
            raise InputError(
                "provider tensorrt: it lacks the 8-bit operators of DINOv2, which the verifier "
                "and the segmentation run. Give this pool `provider: cuda` or `cpu`."
            )
        self._session = OnnxSession(folder / f"dino-{name}.onnx", pool)
        self.provider = self._session.provider

    def __call__(self, given: Image | Floats) -> Floats:
        tokens: Floats = self._session.run({"given": given})[0]
        return tokens


class Head:
    """A perceptron with one hidden layer, which `python -m training.heads` fits on the tokens."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            self._weights = {name: stored[name].astype(np.float32) for name in stored}

    def centred(self, features: Floats) -> Floats:
        """Returns the features as deviations from those of the training pictures."""
        result: Floats = (features - self._weights["mean"]) / self._weights["deviation"]
        return result

    def __call__(self, features: Floats) -> Floats:
        weights = self._weights
        hidden = np.maximum(self.centred(features) @ weights["first"] + weights["first_bias"], 0)
        logits: Floats = hidden @ weights["second"] + weights["second_bias"]
        return logits
