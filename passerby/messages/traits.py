"""What a pool tells the cameras about its expert."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from passerby.detections import Floats

GREY = 114
"""What YOLO models and the built-in net were trained to take for padding."""


@dataclass(frozen=True)
class Calibration:
    """A rising, piecewise-linear map from an expert's own scores to votes between 0 and 1."""

    scores: tuple[float, ...] = (0.0, 1.0)
    votes: tuple[float, ...] = (0.0, 1.0)

    def __call__(self, scores: Floats) -> Floats:
        return np.interp(scores, self.scores, self.votes).astype(np.float32)


@dataclass(frozen=True)
class Traits:
    """How to show pictures to an expert, and how far to trust it."""

    person_px: float = 96
    """The height at which it sees a person best for its cost. Crops are scaled to this."""
    sees: Literal["crops", "frames", "foreground", "boxes"] = "crops"
    """Mosaics of crops, whole frames, their foreground masks, or close-ups of boxes in doubt."""
    size_px: tuple[int, int] | None = None
    """The width and height of a fixed input, which no mosaic should exceed."""
    calibration: Calibration = Calibration()
    weight: float = 1.0
    """Its share in the `weighted` rule."""
    provider: str = "cpu"
    """Where it really runs."""
    upright_only: bool = False
    """It knows only whole, upright people, so its "no" on anyone else is no vote."""
