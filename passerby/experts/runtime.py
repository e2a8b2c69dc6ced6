"""One ONNX model on ONNX Runtime, with the threads and the provider that its pool asks for."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from passerby.config.detectors import Pool
from passerby.detections import Image
from passerby.errors import InputError
from passerby.experts.providers import ShapeRange, providers_for
from passerby.messages.traits import GREY

Tensor = NDArray[Any]


class OnnxSession:
    """A loaded model. `edited` is a graph to run in place of the file's own."""

    def __init__(
        self, path: Path, pool: Pool, edited: bytes | None = None, shapes: ShapeRange | None = None
    ) -> None:
        providers = providers_for(pool, path, shapes)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = pool.threads
        options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # it would keep a plan for every size of mosaic
        options.log_severity_level = 4  # errors reach us as exceptions
        try:
            self._session = onnxruntime.InferenceSession(
                edited or path, options, providers.chain, enable_fallback=0
            )
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(
                f"{path}: ONNX Runtime cannot load it on {pool.provider} ({error}). "
                "Check that it is a complete .onnx file, or export it again."
            ) from error
        if self._session.get_providers()[0] != providers.chain[0][0]:
            raise InputError(
                f"provider {pool.provider}: it did not start, and {path.name} would run on "
                f"{self._session.get_providers()[0]}. Check its drivers, or set `provider: cpu`."
            )
        self.path = path
        self.provider = providers.label
        self.inputs: dict[str, Any] = {each.name: each for each in self._session.get_inputs()}
        self.outputs: list[str] = [each.name for each in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, feeds: Mapping[str, Tensor]) -> list[Tensor]:
        outputs: list[Tensor] = self._session.run(None, feeds)
        return outputs


def pad(image: Image, width: int, height: int) -> Image:
    """Returns the picture in BGR, with grey added on the right and below to reach that size."""
    if image.shape == (height, width, 3):
        return np.ascontiguousarray(image)
    padded = np.full((height, width, 3), GREY, np.uint8)
    padded[: image.shape[0], : image.shape[1]] = image if image.ndim == 3 else image[..., None]
    return padded


def pad_to_multiple(image: Image, step: int) -> Image:
    height, width = (max(1, math.ceil(side / step)) * step for side in image.shape[:2])
    return pad(image, width, height)
