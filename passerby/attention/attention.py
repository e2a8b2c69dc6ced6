"""Chooses, for each frame of one camera, the crops that are worth a look."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from passerby.attention.background import Background
from passerby.attention.crops import Size, around, cost, merged, similar, whole
from passerby.detections import Box, Boxes, as_boxes, intersections
from passerby.messages import Attended, Crop, Sighting, Steering
from passerby.video.frames import Frame

FAR, USUAL, NEAR = 15.0, 6.0, 1.8  # how many people, one above another, fill the picture
SWEEP_S = 8.0  # between looks for people who have never moved
RECHECK_S = 3.0  # between looks at someone who keeps still
UNSETTLED_RECHECK_S = 0.4
SKIP = False
MAX_BRIDGE_S = 0.3
MAX_BLOBS = 120  # more than this is weather, or a turning camera


@dataclass(frozen=True)
class Choice:
    crops: list[Crop]
    """Empty when the frame needs no look."""
    changes: Boxes
    attended: Attended
    flooded: bool = False
    """So much has changed that the background says nothing about where people are."""


class Attention:
    def __init__(self) -> None:
        self._steering = Steering()
        self._background: Background | None = None
        self._owed = True
        self._last: tuple[float, Boxes] | None = None
        """The pts and the changes of the frame before, if it was looked at."""
        self._swept_s = 0.0
        self._sweeps: Iterator[list[Crop]] = iter(())
        self._checked_s: dict[int, float] = {}

    def steer(self, steering: Steering) -> None:
        self._steering = steering
        self._owed |= steering.blind
        known = {sighting.track for sighting in steering.sightings}
        self._checked_s = {track: at for track, at in self._checked_s.items() if track in known}

    def look_again(self) -> None:
        """Makes the next look a whole-frame one."""
        self._owed = True

    def choose(self, frame: Frame) -> Choice:
        """The crops of the next frame, which from now on count as seen."""
        size, pts_s = (frame.picture.width, frame.picture.height), frame.pts_s
        if self._background is None or self._background.size != size:
            self._background = Background(frame.picture, pts_s)
            self._steering, self._owed, self._sweeps = Steering(), True, cycle(_sweeps(size))
        changes = self._background.update(frame.picture, pts_s)
        last, self._last = self._last, None
        if last is not None and not self._owed and _continues(last, pts_s, changes):
            return Choice([], changes, "skipped")
        everything = _everything(size)
        flooded = len(changes) > MAX_BLOBS
        crops = [] if flooded else self._targeted(pts_s, changes, size)
        flooded |= sum(map(cost, crops)) > sum(map(cost, everything))
        if flooded or self._owed:
            crops, self._owed, self._swept_s = everything, False, pts_s
        elif pts_s - self._swept_s >= SWEEP_S:
            crops, self._swept_s = merged(crops + next(self._sweeps)), pts_s
        self._background.looked_at(crop.region for crop in crops)
        if SKIP and len(changes):
            self._last = (pts_s, changes)
        return Choice(crops, changes, "looked" if crops else "still", flooded)

    def _targeted(self, pts_s: float, changes: Boxes, size: Size) -> list[Crop]:
        sightings = self._steering.sightings
        if not len(changes) and not sightings:
            return []
        places = as_boxes([_expected(sighting, pts_s) for sighting in sightings])
        touching = intersections(changes, places) > 0
        crops = []
        for blob, touched in zip(changes.tolist(), touching, strict=True):
            known_px = places[touched, 3].tolist()
            crops += [around(blob, px, size) for px in self._heights_in(blob, known_px, size)]
        stirred = touching.any(axis=0).tolist()
        for sighting, place, stirs in zip(sightings, places.tolist(), stirred, strict=True):
            if self._is_due(sighting, pts_s, stirs):
                self._checked_s[sighting.track] = pts_s
                crops.append(around(place, place[3], size))
        return merged(crops)

    def _is_due(self, sighting: Sighting, pts_s: float, stirs: bool) -> bool:
        """Whether a track needs a crop of its own. A walker's blob places it better."""
        walks = math.hypot(*sighting.velocity) > 0.25 * sighting.box[3]
        if stirs:
            return not walks
        checked_s = max(sighting.pts_s, self._checked_s.get(sighting.track, -math.inf))
        return pts_s - checked_s >= (RECHECK_S if sighting.settled else UNSETTLED_RECHECK_S)

    def _heights_in(self, blob: Box, known_px: list[float], size: Size) -> list[float]:
        """How tall the people in a blob may be. It may be one person, a limb, or a crowd."""
        _, top, width, height = blob
        usual = self._steering.heights
        if usual is not None and (usual_px := usual(top + height)) > size[1] / 60:
            known_px = [usual_px, *known_px]
        if not known_px:
            crowd = height > size[1] / USUAL and width > 0.8 * height
            return [height, height / 2.2] if crowd else [height]
        tall_px = known_px[0]
        if height > 2 * tall_px or (
            height < tall_px / 2.5 and len(known_px) == 1 and height > 1.5 * width
        ):
            return [tall_px, height]
        return [tall_px] if similar(tall_px, height) or height > tall_px or usual else [tall_px]


def _continues(last: tuple[float, Boxes], pts_s: float, changes: Boxes) -> bool:
    """Whether all that moves was seen a moment ago, so that the tracks can bridge this frame."""
    looked_s, moving = last
    if not len(changes) or pts_s - looked_s > MAX_BRIDGE_S:
        return False
    sizeable = changes[changes[:, 3] >= 0.5 * np.median(moving[:, 3])]
    return bool(intersections(sizeable, moving).any(axis=1).all())


def _everything(size: Size) -> list[Crop]:
    return [whole(size, size[1] / USUAL), whole(size, size[1] / NEAR)]


def _expected(sighting: Sighting, pts_s: float) -> Box:
    x, y, width, height = sighting.box
    ahead_s = min(pts_s - sighting.pts_s, 1.5)
    return x + sighting.velocity[0] * ahead_s, y + sighting.velocity[1] * ahead_s, width, height


def _sweeps(size: Size) -> list[list[Crop]]:
    """One round of the slow sweep: the whole picture in turn with each quarter, enlarged."""
    width, height = size
    usual = _everything(size)
    quarters = [
        [around((x, y, width / 2, height / 2), height / FAR, size, margin=3)]
        for y in (0, height / 2)
        for x in (0, width / 2)
    ]
    return [*quarters[:2], usual, *quarters[2:], usual]
