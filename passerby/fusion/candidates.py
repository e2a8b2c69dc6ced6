"""From the views of one frame to one row of votes for each person that may be in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from passerby.detections import Boxes, Floats, areas, as_boxes, intersections, iou
from passerby.fusion.mhsc import group
from passerby.messages.looks import Crop, View
from passerby.messages.records import Patch
from passerby.segmentation.confidence import segmentation_confidence

COVERED_SHARE = 0.75  # of a box, inside a crop
UPRIGHT = 1.9  # the least height over width of someone who stands
RIM = 0.015  # of the picture's height: a box this near its edge may be cut by it
SCALE_RANGE = 2.6  # an expert was not asked about people this much taller or shorter than expected


@dataclass(frozen=True)
class Candidates:
    experts: tuple[str, ...]
    boxes: Boxes
    votes: Floats
    """A column for each expert: 0 where it looked and saw nobody, NaN where it did not look."""
    colours: Floats


def candidates(
    views: Mapping[str, View], weights: Mapping[str, float] | None, size: tuple[int, int]
) -> Candidates:
    """Groups the detectors' views of a picture of that size by MHSC. There must be at least one."""
    if len(views) == 1:
        ((expert, view),) = views.items()
        return Candidates((expert,), view.found.boxes, view.found.scores[:, None], view.colours)
    groups = group({expert: view.found for expert, view in views.items()}, weights)
    ordered = [views[expert] for expert in groups.experts]
    looked = np.stack([covered(view.crops, groups.boxes) for view in ordered], axis=1)
    votes = np.where(np.isnan(groups.votes) & looked, 0, groups.votes)
    fair = np.stack([honest(v, votes[:, n], groups.boxes, size) for n, v in enumerate(ordered)], 1)
    votes = np.where((fair > 0).any(axis=1, keepdims=True), fair, votes)
    colours = np.concatenate([view.colours for view in ordered])
    if len(groups):
        overlap = iou(groups.boxes, np.concatenate([view.found.boxes for view in ordered]))
        colours = colours[(overlap - np.isnan(colours[:, 0])).argmax(axis=1)]
    return Candidates(groups.experts, groups.boxes, votes, colours)


def honest(view: View, votes: Floats, boxes: Boxes, size: tuple[int, int]) -> Floats:
    """Withdraws an expert's "no" wherever it could not have seen a person in the box."""
    rim = RIM * size[1]
    cut = (boxes[:, :2] < rim).any(axis=1) | (
        boxes[:, :2] + boxes[:, 2:] > np.subtract(size, rim)
    ).any(axis=1)
    unknown = view.upright_only & (cut | (boxes[:, 3] < UPRIGHT * boxes[:, 2]))
    return np.where(unknown & (votes < 0.5), np.nan, votes)


def covered(crops: Sequence[Crop], boxes: Boxes) -> NDArray[np.bool_]:
    """Whether a person in each box would have been in plain view in one of the crops."""
    regions = as_boxes([crop.region for crop in crops])
    ratio = boxes[:, 2:].max(axis=1, keepdims=True) / np.array(
        [crop.person_px for crop in crops], np.float32
    )
    inside = intersections(boxes, regions) >= COVERED_SHARE * areas(boxes)[:, None]
    fitting = inside & (ratio < SCALE_RANGE) & (ratio > 1 / SCALE_RANGE)
    return np.asarray(fitting.any(axis=1))


def confidences(patches: Iterable[Patch], boxes: Boxes) -> Floats:
    """Returns each box's segmentation confidence, from the patch that suits it best; NaN if none
    does."""
    best = np.full(len(boxes), np.nan, np.float32)
    for patch in patches:
        share = intersections(boxes, as_boxes(patch.region))[:, 0] / np.maximum(areas(boxes), 1)
        if (inside := share >= COVERED_SHARE).any():
            found = segmentation_confidence(patch.confidence, patch.region, boxes[inside])
            best[inside] = np.fmax(best[inside], found)
    return best
