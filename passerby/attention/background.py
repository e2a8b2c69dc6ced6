"""A small model of the empty scene, and of what has changed since the detectors last looked."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from passerby.attention.shapes import find_shapes
from passerby.detections import Box, Boxes, Image, Region, as_boxes
from passerby.video.frames import Picture

CELLS = 40_000  # about 230×170: a person a thirtieth of the picture's height still shows
MIN_CONTRAST = 11  # grey levels; compression and sensor noise stay below this once reduced
RESTLESSNESS = 2.0  # the threshold rises by this many times a cell's usual flicker
FLICKER_CAP = 25  # grey levels; a passer-by must not count as much flicker
RESTING = 4  # grey levels between frames
MEMORY_S = 8.0  # how long the scene takes to absorb something that stays
RELEARN_S = 1.0  # learning costs more than comparing, so a still scene learns this rarely
MIN_CHANGED_CELLS = 4
_JOIN = np.ones((5, 3), np.uint8)  # taller than wide, to join a head, a trunk and legs


class Background:
    """Finds blobs that differ from the scene and that no detector has seen as they are now.

    Without the second condition, a parked car or the gap left by someone who stood up would
    be looked at in every frame until the scene absorbed it.
    """

    def __init__(self, picture: Picture, pts_s: float) -> None:
        self.size = (picture.width, picture.height)
        shrink = min(1.0, math.sqrt(CELLS / (picture.width * picture.height)))
        self._cells = (
            max(1, round(picture.width * shrink)),
            max(1, round(picture.height * shrink)),
        )
        self._cell_px = np.tile(np.divide(self.size, self._cells), 2).astype(np.float32)
        self._now = picture.grey(self._cells)
        self._seen = self._now.copy()
        self._scene = self._now.astype(np.float32)
        self._flicker = np.zeros_like(self._scene)
        self._threshold: Image = np.full_like(self._now, MIN_CONTRAST)
        self._learnt_s = pts_s
        self._relit = False

    def update(self, picture: Picture, pts_s: float, people: Iterable[Box] = ()) -> Boxes:
        """Returns the blobs that need a look, in pixels. `people` never join the empty scene."""
        before, self._now = self._now, picture.grey(self._cells)
        changed = self._differs(self._seen)
        still = cv2.countNonZero(changed) < MIN_CHANGED_CELLS
        blobs = as_boxes(()) if still else self._blobs(changed)
        if pts_s - self._learnt_s >= RELEARN_S:
            self._learn(before, pts_s, people)
        return blobs

    def shapes(self) -> Image | None:
        """Returns what stands out in the latest picture, as `find_shapes` does."""
        found = find_shapes(self._now, self._scene, self._threshold)
        self._relit = found is None
        return found

    def looked_at(self, regions: Iterable[Region]) -> None:
        """Takes those parts of the latest picture as seen."""
        for cells in map(self._cells_of, regions):
            self._seen[cells] = self._now[cells]

    def forget(self, regions: Iterable[Region]) -> None:
        """Takes whatever stands out in those parts as not yet seen."""
        for cells in map(self._cells_of, regions):
            self._seen[cells] = self._scene[cells]

    def _cells_of(self, box: Box) -> tuple[slice, slice]:
        (x, y, width, height), (across, down) = box, self._cell_px[:2].tolist()
        rows = slice(max(int(y / down), 0), max(math.ceil((y + height) / down), 0))
        return rows, slice(max(int(x / across), 0), max(math.ceil((x + width) / across), 0))

    def _differs(self, reference: Image) -> Image:
        return cv2.compare(cv2.absdiff(self._now, reference), self._threshold, cv2.CMP_GT)

    def _blobs(self, changed: Image) -> Boxes:
        foreground = cv2.bitwise_or(changed, self._differs(cv2.convertScaleAbs(self._scene)))
        joined = cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, _JOIN)
        outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        blobs = [
            (x, y, width, height)
            for x, y, width, height in map(cv2.boundingRect, outlines)
            if height >= 3
            and cv2.countNonZero(changed[y : y + height, x : x + width]) >= MIN_CHANGED_CELLS
        ]
        return as_boxes(blobs) * self._cell_px

    def _learn(self, before: Image, pts_s: float, people: Iterable[Box]) -> None:
        rate = 1 - math.exp((self._learnt_s - pts_s) / MEMORY_S)
        self._learnt_s = pts_s
        flicker = np.minimum(cv2.absdiff(self._now, before), FLICKER_CAP)
        cv2.accumulateWeighted(flicker, self._flicker, rate / 2)
        self._threshold = cv2.convertScaleAbs(self._flicker, alpha=RESTLESSNESS, beta=MIN_CONTRAST)
        if self._relit:  # The old scene says nothing in this light.
            self._scene, self._relit = self._now.astype(np.float32), False
        # What stands out is learnt slowly, so that a passer-by leaves no trail in the scene.
        calm = cv2.bitwise_not(self._differs(cv2.convertScaleAbs(self._scene)))
        resting = (flicker < RESTING).view(np.uint8)
        for cells in map(self._cells_of, people):
            calm[cells] = resting[cells] = 0
        cv2.accumulateWeighted(self._now, self._scene, rate * 2 / (1 + rate), calm)
        cv2.accumulateWeighted(self._now, self._scene, rate / 2, resting)
