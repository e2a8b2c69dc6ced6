"""Segmentation confidence: how much of a box the segmentation takes for people (2015, eq. 1–3)."""

import numpy as np

from passerby.detections import Box, Boxes, Detections, Floats, Image, cover

TYPICAL = {"map": 0.92, "mask": 0.98}
"""The usual confidence of a true person, which stands in for one that has not been measured."""


def segmentation_confidence(confidence: Image, region: Box, boxes: Boxes) -> Floats:
    """Returns SC, the mean of a DEBP map (eq. 1) or DEBP-P mask (eq. 2) over each box.

    The map is stretched over `region`. A box counts only where it is inside the region, and one
    that lies wholly outside gets 0.
    """
    rows, columns = confidence.shape
    x, y, width, height = region
    across, down = columns / width, rows / height
    in_columns = cover((boxes[:, 0] - x) * across, boxes[:, 2] * across, columns)
    in_rows = cover((boxes[:, 1] - y) * down, boxes[:, 3] * down, rows)
    totals = (in_rows @ confidence * in_columns).sum(axis=1)
    covered = in_rows.sum(axis=1) * in_columns.sum(axis=1)
    means: Floats = np.minimum(totals / np.maximum(255 * covered, 1e-9), 1).astype(np.float32)
    return means


def post_process(found: Detections, confidence: Image, region: Box) -> Detections:
    """Returns the detections with PSC = PC · SC (eq. 3) as their scores."""
    return Detections(
        found.boxes, found.scores * segmentation_confidence(confidence, region, found.boxes)
    )
