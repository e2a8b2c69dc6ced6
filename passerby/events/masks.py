"""Places where nobody is tracked or reported."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from passerby.detections import Box, as_boxes, same_place, share_inside
from passerby.events.geometry import feet_of, inside
from passerby.fusion.candidates import covered
from passerby.messages.looks import FrameInfo, Outlines, View

SURE = 0.5  # a fainter box in a mask is no sign that somebody stands there
SHRUNK = 0.85  # of a body's height: a box that is lower than this has lost its legs
PIECE_SHARE = 0.7  # of such a box lies in the body's
HEAD = 0.15  # of a body's height, within which a piece of it has the same top
SQUAT = 1.15  # times a body's width over height; someone who walks away keeps their proportions
WITHIN = 0.9  # of a box that is nearly as tall as a body and lies on it: its feet merely waver
SPARED_S = 1.5  # what moves on a body gets no look for this long after it was found
MISSED_S = 3.0  # a body that looks do not find is forgotten after this long
UNSEEN_S = 60.0  # and one that gets no look after this long, which outlasts a round of sweeps
MAX_BODIES = 100

Size = tuple[int, int]


class MaskFilter:
    """Takes the people who stand in a camera's masks out of the detectors' answers.

    A box that loses its legs ends above the mask in which its person stands. So the bodies that
    were found in a mask are remembered, and their upper parts are taken out too.
    """

    def __init__(self, outlines: Outlines) -> None:
        self.outlines = outlines
        self.bodies: dict[Box, float] = {}
        """The people in the masks, and when each was last found."""

    def fresh_bodies(self, pts_s: float, within_s: float = SPARED_S) -> tuple[Box, ...]:
        return tuple(body for body, found_s in self.bodies.items() if pts_s - found_s < within_s)

    def holds(self, box: Box, size: Size) -> bool:
        """Whether the feet of a box are in a mask."""
        if not self.outlines:
            return False
        feet = feet_of((box[0] / size[0], box[1] / size[1], box[2] / size[0], box[3] / size[1]))
        return any(inside(feet, outline) for outline in self.outlines)

    def hides(self, box: Box, size: Size) -> bool:
        """Whether a box is of someone who stands in a mask, whole or in part."""
        return self.holds(box, size) or bool(self._bodies_of(box))

    def sift(
        self, views: Mapping[str, View], stamp: FrameInfo, tracked: Sequence[Box]
    ) -> dict[str, View]:
        """Returns a frame's views without those people. `tracked` are known to stand outside."""
        if stamp.new_scene:
            self.bodies = {}
        for view in views.values():
            for box in map(tuple, view.found.boxes[view.found.scores >= SURE].tolist()):
                if self.holds(box, stamp.size) and not self._bodies_of(box):
                    others = {b: at_s for b, at_s in self.bodies.items() if not same_place(b, box)}
                    self.bodies = others | {box: stamp.pts_s}
        sifted = {}
        for pool, view in views.items():
            kept = np.array(
                [self._keeps(b, stamp, tracked) for b in view.found.boxes.tolist()], bool
            )
            sifted[pool] = replace(view, found=view.found[kept], colours=view.colours[kept])
        self._forget(views, stamp.pts_s)
        return sifted

    def _keeps(self, box: Box, stamp: FrameInfo, tracked: Sequence[Box]) -> bool:
        if not any(same_place(box, each) for each in tracked):
            if bodies := self._bodies_of(box):
                self.bodies |= dict.fromkeys(bodies, stamp.pts_s)
                return False
            if any(_wavers(box, body) for body in self.fresh_bodies(stamp.pts_s, MISSED_S)):
                return False
        return not self.holds(box, stamp.size)

    def _bodies_of(self, box: Box) -> list[Box]:
        """Returns the bodies whose upper part a box may be."""
        return [
            body
            for body in self.bodies
            if box[3] < SHRUNK * body[3]
            and box[2] * body[3] > SQUAT * body[2] * box[3]
            and abs(box[1] - body[1]) < HEAD * body[3]
            and share_inside(box, body) > PIECE_SHARE
        ]

    def _forget(self, views: Mapping[str, View], now_s: float) -> None:
        if self.bodies and (crops := [crop for view in views.values() for crop in view.crops]):
            looked = covered(crops, as_boxes(list(self.bodies))).tolist()
            kept = [
                (body, found_s)
                for (body, found_s), shown in zip(self.bodies.items(), looked, strict=True)
                if now_s - found_s <= (MISSED_S if shown else UNSEEN_S)
            ]
            self.bodies = dict(kept[-MAX_BODIES:])


def _wavers(box: Box, body: Box) -> bool:
    return box[3] >= SHRUNK * body[3] and share_inside(box, body) > WITHIN
