"""The boxes of a whole recording in columns, so that a million of them need no loop."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from passerby.detections import Boxes, Detections, Floats, as_boxes
from passerby.pairs import Integers


@dataclass(frozen=True)
class BoxTable:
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
        counts = np.array([len(part) for part in found.values()], np.intp)
        return cls.of(np.repeat(list(found), counts), every.boxes, every.scores)

    @classmethod
    def concatenate(cls, parts: Iterable["BoxTable | Detections"]) -> Self:
        """Detections are taken as frame 0."""
        every = [cls.of(), *parts]
        return cls(
            np.concatenate(
                [p.frames if isinstance(p, BoxTable) else np.zeros(len(p), np.int64) for p in every]
            ),
            np.concatenate([part.boxes for part in every]),
            np.concatenate([part.scores for part in every]),
        )

    def by_frame(self) -> dict[int, Detections]:
        """Returns the frames that have a box, in order."""
        ordered = self[np.argsort(self.frames, kind="stable")]
        frames, starts, counts = np.unique(ordered.frames, return_index=True, return_counts=True)
        every = Detections.of(ordered.boxes, ordered.scores)
        spans = zip(frames.tolist(), starts.tolist(), counts.tolist(), strict=True)
        return {frame: every[start : start + count] for frame, start, count in spans}

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> Self:
        return type(self)(self.frames[chosen], self.boxes[chosen], self.scores[chosen])
