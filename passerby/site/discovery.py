"""Finds the mapping between two cameras from feet that move together."""

from itertools import combinations_with_replacement

import numpy as np

from passerby.messages.site import Overlap
from passerby.site import coincidence
from passerby.site.homography import Array, fit, flat, matrix, mismatch, outline, rays, solve
from passerby.site.likeness import as_array, likeness
from passerby.site.pairings import LAGS, LEAST_MOMENTS, Match, Pairings, errors_of, support
from passerby.site.trails import TICK_S, View

COUPLES = 9  # the likeliest, which are tried alone and two at a time
GUESSED_LAGS = np.array([0, -4, 4])  # ticks
SAMPLED_ROWS = 120  # on which guesses and lags are compared
GUESSES = 2  # the best, which are refined
ROUNDS = 3
LAG_MARGIN = 1.15  # a lag must explain this much more than the one in use to replace it


def discover(
    first: View, second: View, since_tick: int, earlier: Overlap | None, *, afresh: bool
) -> Overlap | None:
    """Returns the overlap that fits the steps best, which its `evidence` may show to be chance.

    An `earlier` one is refined, and new guesses are made only `afresh`.
    """
    pairings = Pairings(first, second, since_tick)
    if len(pairings) < coincidence.LEAST_ROWS:
        return None
    guesses = _guesses(pairings, _likeliest(pairings, first, second)) if afresh else []
    if earlier:
        guesses.append((matrix(earlier.homography), round(earlier.lag_s / TICK_S)))
    refined = [each for guess in guesses if (each := _refine(pairings, *guess))]
    if not refined:
        return None
    match = max(refined, key=lambda each: each.support)
    area = outline(pairings.first[:2, match.rows].T)
    evidence = coincidence.evidence(pairings, match, first, second)
    lag_s = match.lag * TICK_S
    return Overlap(first.name, second.name, flat(match.homography), lag_s, area, evidence)


def best_lag_s(first: View, second: View, known: Overlap) -> float:
    """Returns the lag at which the steps agree best with a mapping that is given."""
    pairings = Pairings(first, second, 0)
    rows = _sample(np.arange(len(pairings)), 3 * SAMPLED_ROWS)
    errors, _ = mismatch(known.homography, pairings.first[:, rows], pairings.second(LAGS, rows))
    supports = support(errors)
    in_use = supports[np.abs(LAGS * TICK_S - known.lag_s).argmin()]
    is_better = supports.max() > LAG_MARGIN * in_use + 1
    return float(LAGS[supports.argmax()] * TICK_S) if is_better else known.lag_s


def _sample(rows: Array, most: int) -> Array:
    return rows[:: len(rows) // most + 1]


def _likeliest(pairings: Pairings, first: View, second: View) -> Array:
    """Returns the couples that are likeliest to be one person: the long ones that look alike."""
    long = np.flatnonzero(pairings.lengths >= LEAST_MOMENTS)
    ranks = 0.1 * np.log(pairings.lengths[long])
    if len(long) > COUPLES:
        tracks = [(int(each.real), int(each.imag)) for each in pairings.couples[long]]
        looks = {
            number: first.appearance(own) + second.appearance(other)
            for number, (own, other) in enumerate(tracks)
            if first.appearance(own) and second.appearance(other)
        }
        if looks:
            rows = as_array(b"".join(looks.values()), 2 * len(looks))
            ranks[list(looks)] += likeness(rows[::2], rows[1::2])
    return long[np.argsort(-ranks, kind="stable")[:COUPLES]]


def _guesses(pairings: Pairings, couples: Array) -> list[tuple[Array, int]]:
    """Returns the best mappings and lags that one or two couples suggest."""
    if not len(couples):
        return []
    rows = np.flatnonzero(np.isin(pairings.couple, couples))
    own, other = rays(pairings.first[:, rows]), rays(pairings.second(GUESSED_LAGS, rows))
    own = np.where(np.isnan(other), 0, own)
    members = (pairings.couple[rows] == couples[:, None]).astype(float)
    one, two = np.array(list(combinations_with_replacement(range(len(couples)), 2))).T
    sums = [
        members @ (own[..., None] * each[..., None, :]).reshape(len(GUESSED_LAGS), -1, 9)
        for each in (own, np.nan_to_num(other))
    ]
    squares, products = ((each[:, one] + each[:, two]).reshape(-1, len(one), 3, 3) for each in sums)
    mappings = solve(squares, products).transpose(3, 2, 0, 1)
    rows = _sample(rows, SAMPLED_ROWS)
    feet = pairings.first[:, rows], pairings.second(GUESSED_LAGS, rows)[:, :, None]
    scores = support(errors_of(mappings[..., None], *feet))
    lags = np.argsort(-scores.max(axis=1), kind="stable")[:GUESSES]
    return [(mappings[:, :, lag, scores[lag].argmax()], int(GUESSED_LAGS[lag])) for lag in lags]


def _refine(pairings: Pairings, homography: Array, lag: int) -> Match | None:
    """Returns what a guess settles on, as it is fitted again to the rows that it matches."""
    for turn in range(ROUNDS + 1):
        second = pairings.second(lag)
        errors = errors_of(homography, pairings.first, second)
        rows = pairings.match(errors)
        if len(rows) < 2 * LEAST_MOMENTS:
            return None
        if turn < ROUNDS:
            homography, lag = _refit(pairings, _sample(rows, SAMPLED_ROWS), homography, lag)
    return Match(homography, lag, rows, float(support(errors[rows])))


def _refit(pairings: Pairings, rows: Array, homography: Array, lag: int) -> tuple[Array, int]:
    """Fits the rows at their lag and at those beside it, and returns the best fit."""
    lags = LAGS[np.abs(LAGS - lag) <= 1]
    first, seconds = pairings.first[:, rows], pairings.second(lags, rows)
    shared = ~np.isnan(seconds[0]).any(axis=0)
    if shared.sum() < LEAST_MOMENTS:
        return homography, lag
    first, seconds = first[:, shared], seconds[:, :, shared]
    fits = np.stack([fit(first, seconds[:, n]) for n in range(len(lags))], axis=-1)
    best = support(errors_of(fits[..., None], first, seconds)).argmax()
    return fits[..., best], int(lags[best])
