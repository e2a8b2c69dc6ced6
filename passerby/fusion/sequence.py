"""The boxes of a whole recording in columns, so that a million of them need no loop."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from passerby.detections import Boxes, Detections, Floats, as_boxes

Integers = NDArray[np.integer[Any]]

_PAIRS_AT_ONCE = 1 << 16  # their columns stay in the processor's cache


@dataclass(frozen=True)
class Sightings:
    """Boxes with their frames, which count from 0, and scores.

    In ground truth, a score of 0 marks a person who counts neither way.
    """

    frames: Integers
    boxes: Boxes
    scores: Floats

    @classmethod
    def of(cls, frames: ArrayLike = (), boxes: ArrayLike = (), scores: ArrayLike = ()) -> Self:
        return cls(np.asarray(frames, np.int64), as_boxes(boxes), np.asarray(scores, np.float64))

    @classmethod
    def from_frames(cls, found: Mapping[int, Detections]) -> Self:
        every = Detections.concatenate(found.values())
        frames = np.repeat(list(found), [len(part) for part in found.values()] or 0)
        return cls.of(frames, every.boxes, every.scores)

    def by_frame(self) -> dict[int, Detections]:
        """The frames that have a box, in order."""
        ordered = self[np.argsort(self.frames, kind="stable")]
        frames, starts, counts = np.unique(ordered.frames, return_index=True, return_counts=True)
        every = Detections.of(ordered.boxes, ordered.scores)
        spans = zip(frames.tolist(), starts.tolist(), counts.tolist(), strict=True)
        return {frame: every[start : start + count] for frame, start, count in spans}

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> Self:
        return type(self)(self.frames[chosen], self.boxes[chosen], self.scores[chosen])


def pairs_between(low: Integers, high: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Every (i, j) with low[i] <= j < high[i], in batches of bounded size."""
    counts = high - low
    ends = np.cumsum(counts)
    start = 0
    while start < len(low):
        before = ends[start] - counts[start]
        stop = max(int(np.searchsorted(ends, before + _PAIRS_AT_ONCE)), start + 1)
        span = slice(start, stop)
        i = np.repeat(np.arange(start, stop), counts[span])
        yield i, np.arange(before, ends[stop - 1]) + np.repeat((high - ends)[span], counts[span])
        start = stop
