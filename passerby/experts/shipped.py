"""Runs one of the nets that ship with Passerby. docs/model-card.md describes them."""

from pathlib import Path
from typing import Literal

import cv2

from passerby.config.detectors import Pool
from passerby.detections import Floats, Image
from passerby.errors import InputError
from passerby.experts.runtime import OnnxSession, pad_to_multiple

WEIGHTS = Path(__file__).with_name("weights")
PERSON_PX = 56
SIDE_STEP_PX = 16


class ShippedNet:
    """`path` is a net from `python -m training` to use in place of the shipped one."""

    def __init__(self, head: Literal["detector", "parts"], pool: Pool, path: Path | None) -> None:
        # 8 bits run twice as fast on a CPU. The other providers would expand them to floats.
        precision = "int8" if pool.provider == "cpu" else "float"
        self._session = OnnxSession(path or WEIGHTS / f"{head}-{precision}.onnx", pool)
        if self._session.outputs != [head]:
            raise InputError(
                f"{path} is not a {head} net from Passerby's training. "
                "Give any other ONNX file as `model:`, without `path:`."
            )
        self.provider = self._session.provider

    def __call__(self, image: Image) -> Floats:
        """Returns the head's logits, channels × rows × columns, for the picture padded right and
        below."""
        # The fourth channel is ignored: the fast 8-bit kernels read channels in fours.
        picture = cv2.cvtColor(pad_to_multiple(image, SIDE_STEP_PX), cv2.COLOR_BGR2BGRA)
        logits: Floats = self._session.run({"picture": picture[None]})[0][0]
        return logits
