"""Two cameras' walkers, set side by side at every moment and at every lag between the streams."""

from typing import NamedTuple

import numpy as np

from passerby.pairs import pairs_between
from passerby.site.homography import HEIGHT_ERROR, Array, mismatch
from passerby.site.trails import View

MAX_LAG_TICKS = 6
LAGS = np.arange(-MAX_LAG_TICKS, MAX_LAG_TICKS + 1)
MAX_ROWS = 1500  # the latest, which bounds what an attempt costs in a crowd
CLOSE = 9.0  # the squared standard errors within which two feet may be the same
STRETCH_ERROR = 0.8  # One camera may look down about twice as steeply as another.
LEAST_MOMENTS = 4  # in which two tracks must be close, and that must be half of those they share


class Match(NamedTuple):
    """A mapping and a lag, and the rows of the pairings that agree with them."""

    homography: Array
    lag: int
    rows: Array
    support: float


class Pairings:
    """Each row is a step in the first camera, and one at the same tick in the second.

    A couple is the rows of the same two tracks.
    """

    def __init__(self, first: View, second: View, since_tick: int) -> None:
        own, other = first.steps, second.steps
        own = own[(own[:, 1] % 2 == 0) & (own[:, 1] >= since_tick)]
        own, other = own[np.argsort(own[:, 1])], other[np.lexsort(other.T[1::-1])]
        by_tick = np.argsort(other[:, 1], kind="stable")
        low, high = np.searchsorted(other[by_tick, 1], [own[:, 1], own[:, 1] + 1])
        high = np.where(np.cumsum((high - low)[::-1])[::-1] <= MAX_ROWS, high, low)
        none: Array = np.empty(0, int)
        rows: tuple[Array, Array] = next(pairs_between(low, high), (none, none))
        self.own_step, self.other_step = rows[0], by_tick[rows[1]]
        self.own_steps, self.other_steps = own, other
        self.first: Array = own[self.own_step, 2:].T.copy()
        self.ticks: Array = own[self.own_step, 1]
        tracks = own[self.own_step, 0] + 1j * other[self.other_step, 0]
        self.couples, self.couple, self.lengths = np.unique(
            tracks, return_inverse=True, return_counts=True
        )

    def __len__(self) -> int:
        return len(self.couple)

    def second(self, lags: Array | int, rows: Array | slice = slice(None)) -> Array:
        """Returns the second camera's feet that many ticks later, or NaN where it had none."""
        lags, steps, at = np.asarray(lags)[..., None], self.other_steps, self.other_step[rows]
        later = steps[np.clip(at + lags, 0, len(steps) - 1)]
        is_there = (later[..., 0] == steps[at, 0]) & (later[..., 1] == steps[at, 1] + lags)
        return np.where(is_there, np.moveaxis(later[..., 2:], -1, 0), np.nan)

    def match(self, errors: Array) -> Array:
        """Returns the rows in which a couple keeps close, and neither has anyone closer."""
        close = errors < CLOSE
        counts = np.bincount(self.couple, close)
        kept = counts >= np.maximum(np.bincount(self.couple, ~np.isnan(errors)) / 2, LEAST_MOMENTS)
        rows = np.flatnonzero(close & kept[self.couple])
        rows = rows[np.argsort(errors[rows], kind="stable")]
        for steps in (self.own_step, self.other_step):
            rows = rows[np.sort(np.unique(steps[rows], return_index=True)[1])]
        return np.sort(rows)


def errors_of(homography: Array, first: Array, second: Array) -> Array:
    """Returns how badly a fitted mapping explains feet, and the heights of their bodies."""
    apart, w = mismatch(homography.reshape(9, *homography.shape[2:]), first, second)
    w, taller = np.log(np.maximum(w, 1e-9)), np.log(second[2] / first[2])
    volume = np.abs(np.linalg.det(np.moveaxis(homography, (0, 1), (-2, -1))))
    stretch = np.log(volume + 1e-30) - 3 * w - 2 * taller  # of the floor's area, in body heights
    errors: Array = apart + ((w + taller) / HEIGHT_ERROR) ** 2 / 2 + (stretch / STRETCH_ERROR) ** 2
    return errors


def support(errors: Array) -> Array:
    """Returns how many rows agree, along the last axis. Closer ones count for more."""
    total: Array = np.fmax(1 - errors / CLOSE, 0).sum(axis=-1)
    return total
