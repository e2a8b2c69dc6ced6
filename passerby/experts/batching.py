"""Runs several pictures in one inference, for the pools that gain from it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from pydantic import Field

from passerby.config.catalogue import CATALOGUE, kind_of
from passerby.config.detectors import Detector, Pool
from passerby.config.section import Section
from passerby.detections import Image
from passerby.errors import InputError

T = TypeVar("T")

MAX_BATCH = 16
GPU_BATCH = 8
"""In pictures. A GPU is idle between small inferences, whereas a CPU is full with one picture."""


class BatchOptions(Section):
    batch: int | None = Field(None, ge=1, le=MAX_BATCH)
    """The most pictures in one inference."""

    def batch_on(self, provider: str) -> int:
        """Returns the batch that was asked for, or else the provider's."""
        if provider == "tensorrt" and self.batch not in (None, 1):
            raise InputError(
                "provider tensorrt: its engines are built for one picture at a time. "
                "Remove `options.batch`, or set `provider: cuda`."
            )
        return self.batch or _usual_batch(provider)


def may_batch(pool: Pool) -> bool:
    """Returns whether a pool's replicas could use several looks at once, without loading it."""
    if not isinstance(pool, Detector):
        return False
    entry = CATALOGUE.get(pool.model)
    is_export = not entry.included if entry else kind_of(pool.model) != "class"
    batch = pool.options.get("batch") or _usual_batch(pool.provider)
    return (is_export or pool.model == "builtin") and batch != 1


def _usual_batch(provider: str) -> int:
    return GPU_BATCH if provider == "cuda" else 1


def in_batches(pictures: Sequence[Image], most: int, run: Callable[[Image], list[T]]) -> list[T]:
    """Returns what `run` gives for each picture, having shown it stacks of at most so many.

    Only pictures of one size share a stack. Padding them to fit each other would make an answer
    depend on what other cameras happened to send.
    """
    by_shape = defaultdict(list)
    for number, picture in enumerate(pictures):
        by_shape[picture.shape].append(number)
    results: dict[int, T] = {}
    for alike in by_shape.values():
        for start in range(0, len(alike), most):
            chosen = alike[start : start + most]
            stack = (
                np.stack([pictures[n] for n in chosen]) if chosen[1:] else pictures[chosen[0]][None]
            )
            results.update(zip(chosen, run(stack), strict=True))
    return [results[number] for number in range(len(pictures))]
