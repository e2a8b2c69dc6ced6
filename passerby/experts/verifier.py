"""The second expert: it judges whether a box that a detector found holds one person."""

import math

import numpy as np

from passerby.config.detectors import Detector
from passerby.detections import Box, Floats, Image, cover
from passerby.experts.dino import (
    CLOSE_UP_PATCHES,
    CLOSE_UP_PX,
    PATCH_PX,
    Half,
    Head,
    on_patches,
    standardised,
)
from passerby.experts.shipped import WEIGHTS
from passerby.messages.traits import Traits

WEIGHT = 1.5
"""In the `weighted` rule. Its clear "no" must outweigh the built-in net's clear "yes"."""


def pooled(layers: list[Floats], grid: tuple[int, int], box: Box) -> Floats:
    """Returns 3 × channels: the class token, and the mean patch inside the box and around it.

    `layers` are the tokens of both halves, and the box is in fractions of the picture.
    """
    tokens = np.concatenate([standardised(each) for each in layers], axis=1)
    down, across = (
        cover(np.array([start * cells]), np.array([length * cells]), cells)[0]
        for start, length, cells in zip(box[1::-1], box[:1:-1], grid, strict=True)
    )
    inside = np.outer(down, across).ravel()
    weights = np.stack([inside, 1.01 - inside]).astype(np.float32)
    return np.vstack([tokens[0], weights @ tokens[1:] / weights.sum(axis=1, keepdims=True)])


class Verifier:
    def __init__(self, pool: Detector) -> None:
        self._lower, self._upper = Half("lower", pool), Half("upper", pool)
        self._head = Head(WEIGHTS / "verifier.npz")
        weight = pool.weight or WEIGHT
        self.traits = Traits(CLOSE_UP_PX, "boxes", weight=weight, provider=self._lower.provider)

    def judge(self, image: Image, box: Box) -> tuple[float, Floats]:
        """Returns the chance that a box in a close-up is a person, and its appearance.

        An appearance has a length of 1, and two of the same thing have a dot product near 1.
        """
        picture = on_patches(image, CLOSE_UP_PATCHES)
        lower = self._lower(picture)
        grid = (picture.shape[0] // PATCH_PX, picture.shape[1] // PATCH_PX)
        height, width = image.shape[:2]
        where = (box[0] / width, box[1] / height, box[2] / width, box[3] / height)
        features = pooled([lower, self._upper(lower)], grid, where)
        appearance = self._head.centred(features.ravel()).reshape(features.shape)[1]
        chance = 0.5 + 0.5 * math.tanh(self._head(features.ravel()).item() / 2)
        return chance, appearance / np.linalg.norm(appearance)
