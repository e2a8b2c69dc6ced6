"""The rules that turn a group's votes into one score.

All but `weighted` are equation 5 of García-Martín and Martínez (2015).
"""

from typing import TYPE_CHECKING

import numpy as np

from passerby.detections import Floats
from passerby.errors import InputError

if TYPE_CHECKING:
    from passerby.config.fusion import Rule


def combine(
    votes: Floats, rule: "Rule", weights: Floats | None = None, min_matches: int = 1
) -> Floats:
    """Returns one score for each row of `votes`, which has a column for each expert.

    NaN is an expert that was not asked or did not answer, 0 is one that looked and saw nobody,
    and anything higher is a match. `weighted` counts the zeros, and the paper's rules do not.
    A row with fewer than `min_matches` matches scores 0; more than half the experts is the
    paper's majority vote.
    """
    if votes.size == 0:
        return np.zeros(len(votes), np.float32)
    matched = votes > 0
    count = matched.sum(axis=1)
    seen = np.where(matched, votes, 0)
    match rule:
        case "weighted":
            shares = ~np.isnan(votes) * (1.0 if weights is None else weights)
            scores = (seen * shares).sum(axis=1) / np.maximum(shares.sum(axis=1), 1e-30)
        case "average":
            scores = seen.sum(axis=1) / np.maximum(count, 1)
        case "product":
            scores = np.where(matched, votes, 1).prod(axis=1)
        case "minimum":
            scores = np.where(matched, votes, np.inf).min(axis=1)
        case "maximum":
            scores = seen.max(axis=1)
        case "median":
            falling = -np.sort(-seen, axis=1)
            middle = np.stack([np.maximum(count - 1, 0) // 2, count // 2], axis=1)
            scores = np.take_along_axis(falling, middle, axis=1).mean(axis=1)
        case _:
            raise InputError(
                f"There is no fusion rule {rule!r}. "
                "Use weighted, average, product, minimum, maximum or median."
            )
    return np.where(count >= max(min_matches, 1), scores, 0).astype(np.float32)
