"""Learning how to turn an expert's scores into votes, and how much its vote should count."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from passerby.detections import Floats
from passerby.experts.expert import Calibration

_KNOTS = 65
_BINS = 12
_LEAST_IN_BIN = 20
_RANK_SHARE = 0.1  # keeps the scores' order where their precision has levelled off
_WEIGHTS = (0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1.0)
_WORTHWHILE = 1e-3  # a smaller gain in AUC-PR is taken as chance


def from_distribution(scores: Floats) -> Calibration:
    """A score's vote is the share of the expert's scores that it exceeds.

    This is the normalisation of García-Martín and Martínez (2015), section 5.1.
    """
    if len(scores) == 0:
        return Calibration()
    rising = np.sort(np.asarray(scores, np.float64))
    knots = np.unique(rising[np.linspace(0, len(rising) - 1, _KNOTS).round().astype(np.intp)])
    below, not_above = (np.searchsorted(rising, knots, side) for side in ("left", "right"))
    return _through(knots, (below + not_above) / (2 * len(rising)))


def from_labels(scores: Floats, hits: Floats) -> Calibration:
    """A score's vote is how often such a score was a person (1 in `hits`), by isotonic regression."""
    from scipy.optimize import isotonic_regression

    if len(scores) == 0:
        return Calibration()
    scores, hits = np.asarray(scores, np.float64), np.asarray(hits, np.float64)
    # Hits and false alarms each set half the edges, so neither kind's number hides the other.
    steps = np.linspace(0, 1, int(np.clip(len(scores) // _LEAST_IN_BIN, 2, _BINS)) // 2 + 1)[1:-1]
    kinds = [scores[hits == kind] for kind in np.unique(hits)]
    edges = np.unique([np.quantile(kind, [0, *steps]) for kind in kinds])
    _, bins, sizes = np.unique(np.digitize(scores, edges), return_inverse=True, return_counts=True)
    rates = (np.bincount(bins, hits) + 0.5) / (sizes + 1)
    chance = isotonic_regression(rates, weights=sizes).x
    middles = np.bincount(bins, scores) / sizes
    knots = np.unique([scores.min(), *middles, scores.max()])
    rank = from_distribution(scores)(knots)
    return _through(
        knots, (1 - _RANK_SHARE) * np.interp(knots, middles, chance) + _RANK_SHARE * rank
    )


def _through(scores: Floats, votes: Floats) -> Calibration:
    if len(scores) == 1:  # an expert that gives every box the same score
        scores, votes = np.append(scores, scores + 1), np.append(votes, votes)
    return Calibration(tuple(scores.tolist()), tuple(votes.tolist()))


def learn_weights(
    experts: Sequence[str], auc: Callable[[Mapping[str, float]], float]
) -> dict[str, float]:
    """The weights for which `auc` is highest, by coordinate ascent.

    It starts by trusting the best expert alone, so another gains weight only by helping.
    """
    least = dict.fromkeys(sorted(experts), _WEIGHTS[0])
    starts = [{**least, expert: 1.0} for expert in least]
    best, weights = max(((auc(start), start) for start in starts), key=lambda pair: pair[0])
    for _ in range(2):
        for expert in least:
            for weight in _WEIGHTS:
                trial = {**weights, expert: weight}
                if trial != weights and (gain := auc(trial) - best) > _WORTHWHILE:
                    best, weights = best + gain, trial
    return weights
