"""Follows known people by the shape that their body makes against the empty scene."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from passerby.detections import Box, Boxes, Image, as_boxes, clip, share_inside
from passerby.tracking.track import State, Track

REACH = 0.3  # of a box's longer side: how far beyond it a body may be at the next look
HALO = 0.1  # of a box's longer side: a seen person's limbs and shadow reach this far beyond it
LARGEST = 1.7  # times the usual area of their box. The rest of a larger shape is shadow
FILLED = 0.3  # of a box: a person who stands out in less of it is partly in the scene itself
STRAY = 2  # looks in a row at which a cell stood out with nobody there

Mask = NDArray[np.bool_]
Window = tuple[slice, slice]


class Bodies:
    def __init__(self) -> None:
        self._cell = (1.0, 1.0)
        self._stray = np.zeros((0, 0), np.uint8)
        """Counts up where something stands out that is nobody's body: a chair that was moved, or
        the gap that someone in the first picture has left."""

    def follow(
        self,
        seen: Sequence[Track],
        unseen: Sequence[Track],
        shapes: Image,
        changes: Boxes,
        size: tuple[int, int],
    ) -> None:
        """Sets each track's `shape`. Those who were seen, and then the surest, choose first."""
        free = np.unpackbits(shapes, axis=1).view(bool)
        self._cell = (size[0] / free.shape[1], size[1] / free.shape[0])
        self._note_strays(seen, unseen, free)
        for track in seen:
            track.shape = (
                track.box if self._is_enough(free[self._window(track.box)].sum(), track) else None
            )
        if not unseen:
            return
        moving = np.zeros_like(free)
        for box in changes.tolist():
            moving[self._window(box)] = True
        everything = free.copy()
        for track in seen:
            free[self._window(track.box, HALO)] = False
        for track in sorted(unseen, key=lambda each: (not each.trusted, -each.score)):
            own = self._window(track.box)
            if track.checked and track.state is State.HELD and track.unmoved:
                free[own] = everything[own]  # A helper may be kneeling there.
            usable = free & moving
            usable[own] = free[own]
            sure = usable & (self._stray < STRAY)
            shape = self._find(track, sure) or self._find(track, usable)
            if track.shape and not shape:
                track.changed = 1.0  # The body has gone.
            track.shape = shape
            if shape:
                free[self._window(shape)] = False

    def _note_strays(self, seen: Sequence[Track], unseen: Sequence[Track], shapes: Mask) -> None:
        before = (
            self._stray if self._stray.shape == shapes.shape else np.zeros_like(shapes, np.uint8)
        )
        self._stray = np.minimum(before + 1, STRAY) * shapes
        for tracks, margin in ((seen, 0.0), (unseen, REACH)):
            for window in (self._window(track.box, margin) for track in tracks):
                self._stray[window] = before[window]
        for window in (self._window(track.box) for track in seen if track.last.own_score > 0.5):
            if shapes[window].sum() < FILLED * shapes[window].size:
                self._stray[window][~shapes[window]] = STRAY

    def _find(self, track: Track, mask: Mask) -> Box | None:
        """Shifts a box onto the shape that is near it, as in mean-shift tracking."""
        box = track.box
        for _ in range(3):
            down, across = window = self._window(box, REACH)
            rows, columns = np.nonzero(mask[window])
            if not self._is_enough(len(rows), track):
                return None
            points = (np.stack([columns + across.start, rows + down.start]) + 0.5).T * self._cell
            # The sides of an evenly filled box are √12 times the deviation of its points.
            sides = np.minimum(3.8 * points.std(axis=0), np.ptp(points, axis=0)) + self._cell
            sides *= min(math.sqrt(LARGEST * track.bulk / sides.prod()), 1)
            around = as_boxes([*(points.mean(axis=0) - sides / 2), *sides])
            box = tuple(clip(around, *np.multiply(mask.shape[::-1], self._cell))[0].tolist())
        # Part of a body may have the scene's own brightness. What is left of it has not moved.
        return track.box if track.unmoved and share_inside(box, track.box) > 0.8 else box

    def _is_enough(self, cells: int, track: Track) -> bool:
        return bool(cells * math.prod(self._cell) > track.tuning.least_shape * track.bulk)

    def _window(self, box: Box, margin: float = 0.0) -> Window:
        (x, y, width, height), (across, down) = box, self._cell
        reach = margin * max(width, height)
        rows, columns = (
            slice(
                max(round((start - reach) / cell), 0), max(round((start + side + reach) / cell), 0)
            )
            for start, side, cell in ((y, height, down), (x, width, across))
        )
        return rows, columns
