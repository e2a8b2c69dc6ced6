"""Spares the detectors the parts of a picture in which everyone would be ignored."""

import math

import cv2
import numpy as np

from passerby.attention.crops import Size, around
from passerby.detections import Box, Region
from passerby.messages.looks import Crop, Outlines

CELLS = 200  # on each side of the picture, which is as fine as the blobs are
RIM = 3  # cells: feet count as this far inside the picture, since masks are drawn by hand
UNSEEN_LEGS = 0.25  # of a blob's height: the feet may be this far below what stands out
UPRIGHT = 1.3  # the least height over width of a blob that is one person
TALLEST = 1.5  # times the person that a crop is scaled for; a taller one has a crop of their own
LEGS = 1.0  # times that person: how far a body may go on below a crop of its upper part
DEPTH = 0.4  # times that person: a box that is cut this deep in a mask surely ends in it
MARGIN = 3.0  # so that the edge of a trimmed crop cuts only people who stand in a mask


class Masks:
    """Masks go by feet, so what lies over a mask may belong to someone who stands below it."""

    def __init__(self, outlines: Outlines) -> None:
        self.outlines = outlines
        self._open = np.ones((CELLS, CELLS), np.uint8)
        for outline in outlines:
            cv2.fillPoly(self._open, [np.multiply(outline, CELLS).round().astype(np.int32)], 0)

    def hides(self, blob: Box, size: Size) -> bool:
        """Whether everyone who may be in a blob stands in a mask."""
        x, y, width, height = blob
        highest_feet = y + height if height > UPRIGHT * width else y
        ground = x, highest_feet, width, y + (1 + UNSEEN_LEGS) * height - highest_feet
        return self._open_part(ground, size) is None

    def trimmed(self, crops: list[Crop], size: Size) -> list[Crop]:
        """Returns the parts of the crops that may show someone who stands outside the masks."""
        if not self.outlines:
            return crops
        kept = []
        for crop in crops:
            if ground := self._open_part(crop.region, size):
                (x, y, width, height), tall = ground, TALLEST * crop.person_px
                bodies = around((x, y - tall, width, height + tall), crop.person_px, size, MARGIN)
                kept.append(Crop(_common(bodies.region, crop.region), crop.person_px))
        return kept

    def down_to_feet(self, crop: Crop, size: Size) -> Crop:
        """Returns a crop that reaches well into any mask that it ends just above.

        Someone who stands in a mask may move only their arms. Cut off above it, they would seem to
        stand outside.
        """
        if not self.outlines:
            return crop
        (x, y, width, height), down = crop.region, size[1] / CELLS
        depth_px = DEPTH * crop.person_px
        rows = _cells(y + height - depth_px, depth_px + LEGS * crop.person_px, down)
        below = self._open[rows, _cells(x + width / 2, 0, size[0] / CELLS).start]
        if below.all() or not below[0]:
            return crop
        bottom = math.ceil(((rows.start + below.argmin()) * down + depth_px) / 2) * 2
        return Crop((x, y, width, min(bottom, size[1]) - y), crop.person_px)

    def _open_part(self, box: Box, size: Size) -> Box | None:
        """Returns the box around what no mask covers of a box, if there is any."""
        across, down = size[0] / CELLS, size[1] / CELLS
        columns, rows = _cells(box[0], box[2], across), _cells(box[1], box[3], down)
        x, y, width, height = cv2.boundingRect(self._open[rows, columns])
        if not width:
            return None
        x, y = x + columns.start - RIM, y + rows.start - RIM
        return x * across, y * down, (width + 2 * RIM) * across, (height + 2 * RIM) * down


def _cells(start_px: float, length_px: float, cell_px: float) -> slice:
    first = min(max(int(start_px / cell_px), RIM), CELLS - RIM - 1)
    return slice(
        first, min(max(math.ceil((start_px + length_px) / cell_px), first + 1), CELLS - RIM)
    )


def _common(a: Region, b: Region) -> Region:
    left, top = max(a[0], b[0]), max(a[1], b[1])
    return left, top, min(a[0] + a[2], b[0] + b[2]) - left, min(a[1] + a[3], b[1] + b[3]) - top
