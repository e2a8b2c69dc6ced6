"""Decision-level fusion of whole recordings: García-Martín and Martínez (2015), section 4."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from passerby.fusion.box_table import BoxTable
from passerby.fusion.mhsc import group
from passerby.fusion.rules import combine

if TYPE_CHECKING:
    from passerby.config.fusion import Rule

_FAINTEST = 1e-9  # a box with a vote of 0 is still a match


def fuse(
    found: Mapping[str, BoxTable],
    rule: "Rule" = "weighted",
    min_matches: int = 1,
    weights: Mapping[str, float] | None = None,
) -> BoxTable:
    """Merges the votes, between 0 and 1, of experts that each looked at every frame.

    `weights` are for the `weighted` rule; an expert that they do not name has weight 1.
    """
    shares = {expert: (weights or {}).get(expert, 1.0) for expert in sorted(found)}
    votes = {e: replace(s, scores=np.maximum(s.scores, _FAINTEST)) for e, s in found.items()}
    groups = group(votes, shares if rule == "weighted" and weights else None)
    scores = combine(np.nan_to_num(groups.votes), rule, np.array(list(shares.values())))
    enough = np.count_nonzero(groups.votes > 0, axis=1) >= min_matches
    return BoxTable.of(groups.frames, groups.boxes, scores)[enough]
