"""The Multiple Hypotheses Simplification Criteria: which boxes show the same person.

García-Martín and Martínez (2015), section 4.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from passerby.detections import Boxes, Detections, Floats, paired_intersections, paired_iou
from passerby.fusion.box_table import BoxTable
from passerby.pairs import Integers, nearby_pairs

MIN_COVER = 0.5
"""Cover and overlap: each box must have more than this share of its area inside the other."""
MAX_DISTANCE = 0.5
"""Between centres, in half-widths and half-heights of the reference box."""


def matches(reference: Boxes, others: Boxes) -> NDArray[np.bool_]:
    """Whether each reference box (rows) and each other box (columns) are the same person."""
    return paired_matches(reference[:, None], others[None])


def paired_matches(reference: Boxes, others: Boxes) -> NDArray[np.bool_]:
    """Whether each reference box and the other box in its position are the same person."""
    x, y, width, height = (reference[..., k] for k in range(4))
    x2, y2, width2, height2 = (others[..., k] for k in range(4))
    larger = np.maximum(width * height, width2 * height2)
    covered = paired_intersections(reference, others) > MIN_COVER * larger
    across = (2 * (x2 - x) + width2 - width) / np.maximum(width, 1e-6)
    down = (2 * (y2 - y) + height2 - height) / np.maximum(height, 1e-6)
    matched: NDArray[np.bool_] = covered & (across * across + down * down <= MAX_DISTANCE**2)
    return matched


@dataclass(frozen=True)
class Groups:
    """One row for each person that an expert found, by frame and then by falling top vote."""

    experts: tuple[str, ...]
    """Sorted; the columns of `votes`."""
    boxes: Boxes
    """The mean of each group's boxes (equation 4)."""
    votes: Floats
    """NaN where an expert has no box in the group."""
    frames: Integers

    def __len__(self) -> int:
        return len(self.boxes)


def group(
    found: Mapping[str, Detections] | Mapping[str, BoxTable],
    weights: Mapping[str, float] | None = None,
) -> Groups:
    """Groups the experts' boxes, of one frame or of many, whatever their order.

    Boxes are taken by falling score. Each joins the group whose first box it matches with the
    highest IoU, unless its expert is in that group already, or else starts a group.

    With `weights`, as for the `weighted` rule, each box counts in the mean by its expert's
    weight times its vote, so that a weak expert cannot drag a good box off its person.
    """
    experts = tuple(sorted(found))
    frames, boxes, scores, source = _in_order([found[expert] for expert in experts])
    if len(boxes) == 0 or source.min() == source.max():
        row = np.arange(len(boxes))
    else:
        leader = _leaders(frames, boxes, source)
        leads = leader == np.arange(len(leader))
        row = (np.cumsum(leads) - 1)[leader]
        share = np.ones(len(row))
        if weights is not None:
            share = np.array([weights[expert] for expert in experts])[source] * scores + 1e-12
        sums = np.stack([np.bincount(row, side * share) for side in boxes.T], axis=1)
        frames, boxes = frames[leads], (sums / np.bincount(row, share)[:, None]).astype(np.float32)
    votes = np.full((len(boxes), len(experts)), np.nan, np.float32)
    votes[row, source] = scores
    return Groups(experts, boxes, votes, frames)


def _in_order(parts: Sequence[Detections | BoxTable]) -> tuple[Integers, Boxes, Floats, Integers]:
    """Frames, boxes, scores and experts: by frame, by falling score, then by coordinates."""
    every = BoxTable.concatenate(parts)
    source = np.repeat(np.arange(len(parts)), np.array([len(part) for part in parts], np.intp))
    order = np.lexsort((*every.boxes.T[::-1], -every.scores, every.frames))
    return every.frames[order], every.boxes[order], every.scores[order], source[order]


def _leaders(frames: Integers, boxes: Boxes, source: Integers) -> Integers:
    """Returns, for each box, the first box of its group."""
    expert = source.tolist()
    leader = list(range(len(expert)))
    members = [1 << column for column in expert]  # one bit for each expert in a box's group
    for later, first in nearby_pairs(frames, boxes, frames, boxes):
        rivals = (first < later) & (source[first] != source[later])
        later, first = later[rivals], first[rivals]
        reference, others = boxes.take(first, axis=0), boxes.take(later, axis=0)
        near = np.flatnonzero(paired_matches(reference, others))
        near = near[
            np.lexsort((first[near], -paired_iou(reference[near], others[near]), later[near]))
        ]
        for a, b in zip(first[near].tolist(), later[near].tolist(), strict=True):
            if leader[a] == a and leader[b] == b and not members[a] & members[b]:
                leader[b] = a
                members[a] |= members[b]
    return np.array(leader)
