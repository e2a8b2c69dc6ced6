"""Comparing boxes pair by pair, for more boxes than a matrix of all pairs could hold."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]

_PAIRS_AT_ONCE = 1 << 15  # their columns stay in the processor's cache


def pairs_between(low: Integers, high: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Every (i, j) with low[i] <= j < high[i], in order, in batches that never split an i."""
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
