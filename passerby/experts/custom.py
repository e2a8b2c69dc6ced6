"""A user's own expert: a class with a `detect` method, named as `file.py:Class`."""

import importlib
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from passerby.detections import Detections, Image, areas, clip
from passerby.errors import InputError
from passerby.messages.traits import Traits


def _import_class(model: str) -> Any:
    source, _, name = model.rpartition(":")
    if not source.endswith(".py"):
        return getattr(importlib.import_module(source), name)
    path = Path(source)
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # so that it can import the files beside it
    # A name of our own, since the file may be called like a module that is already loaded.
    spec = importlib.util.spec_from_file_location(f"passerby_expert_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)


class Custom:
    """Runs the user's class, and checks its answers before they reach fusion."""

    def __init__(self, model: str, options: Mapping[str, Any]) -> None:
        self._model = model
        try:
            instance = _import_class(model)(**options)
            self._detect = instance.detect
        except Exception as error:  # anything can go wrong in the user's code
            raise InputError(
                f"{model}: the expert cannot be made ({type(error).__name__}: {error}). It must be "
                "a class that takes `options` as keyword arguments and has `detect(image)`."
            ) from error
        self.traits: Traits = getattr(instance, "traits", Traits())
        if not isinstance(self.traits, Traits):
            raise InputError(f"{model}: `traits` must be a passerby.Traits, or be left out.")

    def detect(self, image: Image) -> Detections:
        answer = self._detect(image)
        try:
            if isinstance(answer, Detections):
                answer = np.c_[answer.boxes, answer.scores]
            rows = np.asarray(answer, np.float32)
            if (rows.size and rows.shape[1:] != (5,)) or not np.isfinite(rows).all():
                raise ValueError("not rows of five finite numbers")
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{self._model}: its answer cannot be read ({error}). `detect` must return "
                "Detections, or rows of x, y, width, height and score."
            ) from error
        rows = rows.reshape(-1, 5)
        found = Detections.of(clip(rows[:, :4], image.shape[1], image.shape[0]), rows[:, 4])
        return found[areas(found.boxes) > 0]
