"""Suppression for sliding windows, which also fire on a person's legs or trunk alone."""

import numpy as np

from passerby.detections import Detections, areas, intersections

MAX_IOU = 0.35
MAX_COVER = 0.6
"""A window that lies this far inside a better one is a piece of the same person."""


def one_window_each(found: Detections) -> Detections:
    found = found[areas(found.boxes) > 0].suppress(MAX_IOU)
    inside_better = np.tril(intersections(found.boxes, found.boxes), -1)
    return found[inside_better.max(axis=1, initial=0) <= MAX_COVER * areas(found.boxes)]
