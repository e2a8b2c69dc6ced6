"""Learns how tall people usually are at each place in a fixed camera's picture."""

from collections import deque

import numpy as np

from passerby.detections import Box
from passerby.messages.looks import Heights

SAMPLES = 300
MIN_SAMPLES = 8
REFIT_SHARE = 0.25  # of the samples must be new before a fit is worth its cost
MAX_SCATTER = 0.18  # of the height: beyond this, the floor is not one plane
BORDER = 0.01  # of the picture: a box this near its top or bottom may be cut


class HeightModel:
    """On a flat floor, height in the picture grows linearly with the row of the feet."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque(maxlen=SAMPLES)
        self._added = 0
        self.heights: Heights | None = None

    def add(self, box: Box, picture_height: int) -> None:
        """Takes in a box that is surely a walking person's."""
        _, top, width, height = box
        whole = top > BORDER * picture_height and top + height < (1 - BORDER) * picture_height
        if whole and height > 1.7 * width:
            self._samples.append((top + height, height))
            self._added += 1
            if self._added >= max(MIN_SAMPLES, len(self._samples) * REFIT_SHARE):
                self.heights, self._added = self._fit(), 0

    def _fit(self) -> Heights | None:
        feet, heights = np.array(self._samples).T
        across = feet - feet.mean()
        # The added term keeps the slope flat until people have been seen at several depths.
        slope = max(0.0, (across * heights).mean() / (across.var() + (0.05 * heights.mean()) ** 2))
        scatter = np.median(np.abs(heights.mean() + slope * across - heights) / heights) * 1.5
        fitted = Heights(float(heights.mean() - slope * feet.mean()), float(slope))
        return fitted if scatter < MAX_SCATTER else None
