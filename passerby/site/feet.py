"""Where someone stands in a picture, and how surely."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from passerby.detections import Box

ACROSS_ERROR, DOWN_ERROR = 0.06, 0.05  # body heights by which a box misplaces the feet
GUESSED, UNKNOWN = 3.0, 6.0  # times those errors: for feet that are hidden; for someone not upright
EDGE = 0.01  # of the picture: a box this near to its edge is cut by it
CUT_SHAPE = 2.4  # the height over the width that someone has whose legs are out of the picture
NEARER = 0.1  # body heights by which the feet of someone in front are lower in the picture
UPRIGHT_SHAPE = 1.3  # a wider box shows someone who sits or bends


class Feet(NamedTuple):
    """All are in fractions of the picture."""

    x: float
    y: float
    height: float
    """The whole body's."""
    error_x: float
    error_y: float

    @property
    def are_seen(self) -> bool:
        return self.error_y < 1.01 * DOWN_ERROR * self.height

    @property
    def are_placed(self) -> bool:
        """Whether they are seen, or can be guessed from an upright body."""
        return self.error_y < 1.01 * GUESSED * DOWN_ERROR * self.height

    def distance(self, other: "Feet", aspect: float) -> float:
        """Returns the distance in the picture, in body heights."""
        apart = math.hypot((self.x - other.x) * aspect, self.y - other.y)
        return 2 * apart / (self.height + other.height)


def feet_of(box: Box, aspect: float, others: Sequence[Box] = ()) -> Feet:
    """`others` are the picture's boxes, of which a nearer one may hide these feet."""
    left, top, width, height = box
    is_cut = top + height > 1 - EDGE
    if is_cut:
        height = max(height, min(CUT_SHAPE * width * aspect, 2 * height))
    is_whole = not is_cut and left > EDGE and left + width < 1 - EDGE
    is_whole &= not any(
        x < left + width / 2 < x + w and y < top + height < y + h - NEARER * height
        for x, y, w, h in others
    )
    is_upright = height > UPRIGHT_SHAPE * width * aspect
    error = height * (UNKNOWN if not is_upright else 1 if is_whole else GUESSED)
    across, down = ACROSS_ERROR * error / aspect, DOWN_ERROR * error
    return Feet(left + width / 2, top + height, height, across, down)
