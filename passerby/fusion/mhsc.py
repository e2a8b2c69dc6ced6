"""The Multiple Hypotheses Simplification Criteria: which boxes show the same person.

García-Martín and Martínez (2015), section 4.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passerby.detections import Boxes, Detections, Floats, areas, centres, intersections, iou

MIN_COVER = 0.5
"""Each box must have more than this share of its area inside the other."""
MAX_DISTANCE = 0.5
"""Between centres, in half-widths and half-heights of the reference box."""


def matches(reference: Boxes, others: Boxes) -> NDArray[np.bool_]:
    """Whether each reference box (rows) and each other box (columns) are the same person."""
    larger = np.maximum(areas(reference)[:, None], areas(others)[None])
    covered = intersections(reference, others) > MIN_COVER * larger
    half = np.maximum(reference[:, None, 2:] / 2, 1e-9)
    offset = (centres(others)[None] - centres(reference)[:, None]) / half
    matched: NDArray[np.bool_] = covered & (np.square(offset).sum(axis=2) <= MAX_DISTANCE**2)
    return matched


@dataclass(frozen=True)
class Groups:
    """One row for each person that at least one expert found, in order of falling top vote."""

    experts: tuple[str, ...]
    """Sorted; the columns of `votes`."""
    boxes: Boxes
    """The mean of each group's boxes (equation 4)."""
    votes: Floats
    """NaN where an expert has no box in the group."""

    def __len__(self) -> int:
        return len(self.boxes)


def group(found: Mapping[str, Detections]) -> Groups:
    """Groups the experts' boxes of one frame, whatever the order of experts and boxes.

    Boxes are taken by falling score. Each joins the group whose first box it matches with the
    highest IoU, unless its expert is in that group already, or else starts a group.
    """
    experts = tuple(sorted(found))
    parts = [found[expert] for expert in experts]
    every = Detections.concatenate(parts)
    source = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    order = np.lexsort((*every.boxes.T[::-1], -every.scores))
    boxes, scores, source = every.boxes[order], every.scores[order], source[order]

    if sum(len(part) > 0 for part in parts) < 2:
        votes = np.full((len(boxes), len(experts)), np.nan, np.float32)
        votes[np.arange(len(boxes)), source] = scores
        return Groups(experts, boxes, votes)

    first, later = np.nonzero(matches(boxes, boxes) & (source[:, None] != source))
    fit = iou(boxes, boxes)[first, later]
    _, row = np.unique(_leaders(source, first, later, fit), return_inverse=True)
    sizes = np.bincount(row)
    sums = np.zeros((len(sizes), 4))
    np.add.at(sums, row, boxes)
    votes = np.full((len(sizes), len(experts)), np.nan, np.float32)
    votes[row, source] = scores
    return Groups(experts, (sums / sizes[:, None]).astype(np.float32), votes)


def _leaders(
    source: NDArray[Any], first: NDArray[Any], later: NDArray[Any], fit: Floats
) -> list[int]:
    """For each box, the first box of its group, given the pairs that match."""
    order = np.lexsort((-fit, later))
    expert = source.tolist()
    leader = list(range(len(expert)))
    taken = set()
    for a, b in zip(first[order].tolist(), later[order].tolist(), strict=True):
        if a < b and leader[a] == a and leader[b] == b and (a, expert[b]) not in taken:
            leader[b] = a
            taken.add((a, expert[b]))
    return leader
