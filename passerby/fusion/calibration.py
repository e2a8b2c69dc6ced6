"""Learning how to turn an expert's scores into votes, and how much its vote should count."""

import numpy as np

from passerby.detections import Floats
from passerby.messages.traits import Calibration

_KNOTS = 65
_BINS = 12
_LEAST_IN_BIN = 20
_RANK_SHARE = 0.2  # keeps the scores' order where their precision has levelled off
_SKILL_POWER = 3  # half the AUC-PR earns an eighth of the weight
_LEAST_WEIGHT = 0.01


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
    """A score's vote is how often such scores were people (1 in `hits`): isotonic regression."""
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


def learn_weights(votes: Floats, hits: Floats, skills: Floats) -> Floats:
    """Returns a weight for each column of `votes`, the highest being 1, from which groups were
    people.

    Logistic regression finds what each expert adds to the others. Alone it trusts a weak expert
    that was lucky on this footage, so its result is tempered by each expert's own skill, an
    AUC-PR.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    inputs = np.column_stack([np.ones(len(votes)), votes])

    def loss(slopes: Floats) -> tuple[float, Floats]:
        odds, penalised = inputs @ slopes, np.append(0, slopes[1:])
        total = (np.logaddexp(0, odds) - hits * odds).sum() + penalised @ penalised / 2
        return total, (expit(odds) - hits) @ inputs + penalised

    bounds = [(None, None)] + [(0, None)] * votes.shape[1]
    slopes = minimize(loss, np.zeros(inputs.shape[1]), jac=True, bounds=bounds).x[1:]
    adds = np.maximum(slopes / max(slopes.max(), 1e-9), _LEAST_WEIGHT)
    weights = np.sqrt(adds) * np.maximum(skills, 1e-3) ** _SKILL_POWER
    relative: Floats = np.maximum(weights / weights.max(), _LEAST_WEIGHT).round(3)
    return relative
