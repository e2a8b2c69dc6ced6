"""Comparing boxes pair by pair, for more boxes than a matrix of all pairs could hold."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passerby.detections import Boxes

Integers = NDArray[np.integer[Any]]

_PAIRS_AT_ONCE = 1 << 15  # their columns stay in the processor's cache
_ROUNDING_PX = 0.01


def pairs_between(low: Integers, high: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Yields every (i, j) with low[i] <= j < high[i], in order, in batches that never split an
    i."""
    counts = high - low
    ends = np.cumsum(counts)
    start = 0
    while start < len(low):
        before = ends[start] - counts[start]
        stop = max(int(np.searchsorted(ends, before + _PAIRS_AT_ONCE)), start + 1)
        span = slice(start, stop)
        shift = np.repeat(high[span] - ends[span], counts[span])
        yield (
            np.repeat(np.arange(start, stop), counts[span]),
            np.arange(before, ends[stop - 1]) + shift,
        )
        start = stop


def nearby_pairs(
    frames: Integers, boxes: Boxes, other_frames: Integers, others: Boxes
) -> Iterator[tuple[Integers, Integers]]:
    """Batches of (i, j) where, in one frame, the centre of others[j] is within boxes[i]'s width.

    No other pair can have half of each box inside the other, so a crowd costs little more.
    """
    places = other_frames + 1j * (others[:, 0] + others[:, 2] / 2)  # complex numbers sort as pairs
    order = np.argsort(places)
    left = frames + 1j * (boxes[:, 0] - _ROUNDING_PX)
    low, high = np.searchsorted(places[order], [left, left + 1j * (boxes[:, 2] + 2 * _ROUNDING_PX)])
    return ((i, order[j]) for i, j in pairs_between(low, np.maximum(low, high)))
