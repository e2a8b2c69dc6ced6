"""Chooses, for each frame of one camera, the crops that are worth a look."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from statistics import median

import numpy as np

from passerby.attention.background import Background
from passerby.attention.crops import (
    MIN_PERSON_PX,
    PERSON_WIDTH,
    Size,
    around,
    cost,
    merged,
    sharpened,
    similar,
    whole,
)
from passerby.attention.masks import Masks
from passerby.detections import Box, Boxes, Image, areas, as_boxes, intersections
from passerby.messages.looks import Crop, Outlines, Steering, TrackPosition
from passerby.video.frames import Frame
from passerby.video.sleep_policy import Activity

FAR, USUAL, MIDDLING, NEAR = (
    12.0,
    6.0,
    3.0,
    1.6,
)  # how many people, one above another, fill the picture
MIN_FAR_PX = 48  # a sweep does not enlarge the picture
SWEEP_S = 12.0  # between looks for people who have never moved
OVERLOADED_SWEEP_S = 90.0
RECHECK_S = 4.0  # between looks at someone who keeps still
UNSETTLED_RECHECK_S = 0.4
STEADY_COST, UNSTEADY_COST = 10.0, 18.0  # a frame whose crops cost less has them enlarged
MAX_BLOBS = 120  # more than this is weather, a crowd, or a turning camera
MIN_BLOB_PX = 14
LIMB = 0.25  # of a person's height: a smaller blob is no part of anyone new
IN_FILE = 10.0  # a blob this many times taller than wide is people one behind another
ON_A_BODY = 0.8  # of a blob, in the box of someone who stands in a mask: it is their limb
WALKING = 0.25  # heights a second
STIRRING, STRIDING = 0.1, 0.5  # heights a second: more than keeping still, and surely walking
LATELY_S = 1.2  # Someone who was last found before this is gone, or keeps still.
MAX_GAP_S = 0.45  # between the looks on both sides of a spared frame: less than a step
MAX_AHEAD_S = 1.5  # people turn, so a track's speed says nothing beyond this


@dataclass(frozen=True)
class Choice:
    crops: list[Crop]
    """Empty when the frame needs no look."""
    changes: Boxes
    still: bool
    """Nothing has changed since the last look."""
    shapes: Image | None = None
    new_scene: bool = False
    max_memory_s: float = math.inf


class Attention:
    def __init__(self, pace: float = 1.0) -> None:
        """`pace` stretches the time between sweeps, so that cameras need not all sweep at once."""
        self._pace = pace
        self.overloaded = False
        """The pools are short of time, so no crop is enlarged, and sweeps are rare."""
        self._steering = Steering()
        self._masks = Masks(())
        self._scene: _Scene | None = None
        self._owed, self._is_steered = True, False
        self._chosen_s = -math.inf
        self._empty = False
        self._checked_s: dict[int, float] = {}

    def steer(self, steering: Steering) -> None:
        self._steering, self._is_steered = steering, True
        self.mask(steering.masks)
        tracks = {person.track for person in steering.known}
        self._checked_s = {track: at for track, at in self._checked_s.items() if track in tracks}

    def mask(self, outlines: Outlines) -> None:
        """Takes the camera's masks. Someone may be standing still where one has been removed."""
        if outlines != self._masks.outlines:
            self._masks, self._owed = Masks(outlines), True

    @property
    def knows_nobody(self) -> bool:
        """Whether nobody has been seen often enough to be followed with few looks."""
        return not any(person.settled for person in self._steering.known)

    def activity(self, pts_s: float) -> Activity:
        """Returns what was going on at that time, as far as fusion has said."""
        lately = [each for each in self._steering.known if each.pts_s > pts_s - LATELY_S]
        speeds = [math.hypot(*each.velocity) / max(each.box[2:]) for each in lately if each.settled]
        if max(speeds, default=0) > STRIDING:
            return Activity.WALKING
        is_unsure = len(speeds) < len(lately) or not self._has_begun
        if is_unsure or max(speeds, default=0) > STIRRING:
            return Activity.BUSY
        return Activity.NOBODY if self.knows_nobody else Activity.STILL

    @property
    def _has_begun(self) -> bool:
        return self._scene is not None and self._scene.is_surveyed and not self._owed

    def look_again(self) -> None:
        """Makes the next look a whole-frame one."""
        self._owed = True

    def overlook(self, chosen: Sequence[Crop], shown: Sequence[Crop]) -> None:
        """Only some of the chosen crops were shown, so what is in the others is chosen again."""
        if self._scene:
            self._scene.background.forget(crop.region for crop in chosen)
            self._scene.background.looked_at(crop.region for crop in shown)

    def choose(self, frames: Sequence[Frame]) -> list[Choice]:
        """Returns the crops of each frame of a batch, which from now on count as seen.

        While people are easy to follow, or nobody is there and nothing moves, every other frame is
        spared. Fusion places people from the looks on both sides, so the last is never spared.
        """
        waiting, choices = deque(frames), []
        while waiting:
            if spares := len(waiting) % 2 == 0 and self._can_skip_to(waiting[1]):
                waiting.popleft()
            choice = self._choose(waiting.popleft(), newest=not waiting)
            choices += [Choice([], as_boxes(()), choice.still), choice] if spares else [choice]
        return choices

    def _can_skip_to(self, frame: Frame) -> bool:
        easy = self._steering.steady or self._empty
        return self._has_begun and easy and frame.pts_s - self._chosen_s <= MAX_GAP_S

    def _choose(self, frame: Frame, newest: bool) -> Choice:
        size, pts_s = (frame.picture.width, frame.picture.height), frame.pts_s
        if frame.alone:
            crops = self._masks.trimmed(_usual(size) + _quarters(size), size)
            return Choice(crops, as_boxes(()), still=False, new_scene=True, max_memory_s=0)
        if new := self._scene is None or self._scene.background.size != size:
            self._scene, self._steering, self._owed = _Scene(frame), Steering(), True
        assert self._scene is not None
        background = self._scene.background
        settled = (person.box for person in self._steering.known if person.settled)
        changes = background.update(frame.picture, pts_s, settled)
        if self._masks.outlines and len(changes):
            changes = self._unmasked(changes, pts_s, background)
        # Whoever was there at the start is part of the empty scene, so their blobs are mere limbs.
        if self._owed or len(changes) > MAX_BLOBS * self._is_steered:
            crops = self._everything(size)
        elif crops := self._targeted(pts_s, changes, size):
            if not self.overloaded:
                crops = sharpened(crops, STEADY_COST if self._steering.steady else UNSTEADY_COST)
            crops = min(crops, self._everything(size), key=lambda each: sum(map(cost, each)))
        self._owed, self._chosen_s = False, pts_s
        self._empty = not len(changes) and not self._steering.known
        background.looked_at(crop.region for crop in crops)
        # A sweep is slow, so it waits for a batch's newest frame, which has the latest deadline.
        every_s = (OVERLOADED_SWEEP_S if self.overloaded else SWEEP_S) if newest else math.inf
        crops = crops + self._masks.trimmed(self._scene.sweep(pts_s, every_s * self._pace), size)
        return Choice(crops, changes, not crops, background.shapes() if len(changes) else None, new)

    def _everything(self, size: Size) -> list[Crop]:
        """Returns a whole-frame look. Where the people are small, it is made at their scale."""
        heights = [max(person.box[2:]) for person in self._steering.known if person.settled]
        person_px = min(median(heights) if heights else math.inf, size[1] / USUAL)
        crops = [whole(size, max(person_px, size[1] / FAR)), *_usual(size)[1:]]
        return self._masks.trimmed(crops, size)

    def _unmasked(self, changes: Boxes, pts_s: float, background: Background) -> Boxes:
        """Returns the blobs that matter, and takes the others as seen.

        A blob on a known person matters wherever it is: it may be an arm that waves over a mask.
        """
        hidden = np.array([self._masks.hides(blob, background.size) for blob in changes.tolist()])
        on_masked = intersections(changes, as_boxes(self._steering.masked))
        hidden |= (on_masked > ON_A_BODY * areas(changes)[:, None]).any(axis=1)
        places = as_boxes([_expected(person, pts_s) for person in self._steering.known])
        hidden &= ~intersections(changes, places).any(axis=1)
        background.looked_at(changes[hidden].tolist())
        return as_boxes(changes[~hidden])

    def _targeted(self, pts_s: float, changes: Boxes, size: Size) -> list[Crop]:
        known = self._steering.known
        if not len(changes) and not known:
            return []
        places = as_boxes([_expected(person, pts_s) for person in known])
        touching = intersections(changes, places) > 0
        crops = []
        for blob, touched in zip(changes.tolist(), touching, strict=True):
            known_px = places[touched, 2:].max(axis=1).tolist()
            crops += [around(blob, px, size) for px in self._heights_in(blob, known_px, size)]
        moved = np.any(touching, axis=0).tolist()
        for person, place, moves in zip(known, places.tolist(), moved, strict=True):
            if 0 < place[0] + place[2] / 2 < size[0] and self._is_due(person, pts_s, moves):
                self._checked_s[person.track] = pts_s
                crops.append(around(place, max(place[2:]), size))
        return merged(self._masks.down_to_feet(crop, size) for crop in crops)

    def _is_due(self, person: TrackPosition, pts_s: float, moves: bool) -> bool:
        """Whether a track needs a crop of its own. A walker's blob places it better."""
        if moves:
            return math.hypot(*person.velocity) < WALKING * max(person.box[2:])
        checked_s = max(person.pts_s, self._checked_s.get(person.track, -math.inf))
        return pts_s - checked_s >= (RECHECK_S if person.settled else UNSETTLED_RECHECK_S)

    def _heights_in(self, blob: Box, known_px: list[float], size: Size) -> list[float]:
        """Returns how tall the people in a blob may be.

        It may be one person, a limb, or a crowd.
        """
        _, top, width, height = blob
        usual = self._steering.heights
        if usual is not None and (usual_px := usual(top + height)) > size[1] / 60:
            known_px = [usual_px, *known_px]
        upright = height >= MIN_BLOB_PX and height > 1.3 * width
        if not known_px:
            if height > size[1] / USUAL and not upright:
                return [max(height, width / 1.25), height / 2.2]
            if height > IN_FILE * width and width > PERSON_WIDTH * MIN_PERSON_PX:
                return [height, width / PERSON_WIDTH]
            return [max(height, width / 1.25)] if upright or height >= 2 * MIN_BLOB_PX else []
        # Of several people, the smaller lose more by being shown at the wrong scale.
        likely_px = max(min(known_px), median(known_px) / 1.25)
        if max(height, width / 2) < LIMB * likely_px:
            return [height] if upright and len(known_px) == 1 else []
        return [likely_px, height] if height > 2.2 * likely_px else [likely_px]


class _Scene:
    """What lasts while the picture keeps its size."""

    def __init__(self, frame: Frame) -> None:
        self.background = Background(frame.picture, frame.pts_s)
        size = self.background.size
        usual, quarters = _usual(size), [[quarter] for quarter in _quarters(size)]
        self._first = deque([[], *quarters])
        self._sweeps = cycle([usual, *quarters[:2], usual, *quarters[2:]])
        self._swept_s = frame.pts_s

    @property
    def is_surveyed(self) -> bool:
        return not self._first

    def sweep(self, pts_s: float, every_s: float) -> list[Crop]:
        """Crops for those who keep still: everywhere in the first frames, then slowly in turn."""
        if self._first:
            return self._first.popleft()
        if pts_s - self._swept_s < every_s:
            return []
        self._swept_s = pts_s
        return next(self._sweeps)


def _usual(size: Size) -> list[Crop]:
    return [whole(size, size[1] / count) for count in (USUAL, MIDDLING, NEAR)]


def _quarters(size: Size) -> list[Crop]:
    """Returns crops for people far away. A small picture needs none."""
    width, height = size
    far_px = max(height / FAR, MIN_FAR_PX)
    return [
        around((x, y, width / 2, height / 2), far_px, size, margin=3)
        for y in (0, height / 2)
        for x in (0, width / 2)
        if far_px < height / USUAL and not similar(far_px, height / USUAL * 1.1)
    ]


def _expected(person: TrackPosition, pts_s: float) -> Box:
    x, y, width, height = person.box
    ahead_s = min(pts_s - person.pts_s, MAX_AHEAD_S)
    return x + person.velocity[0] * ahead_s, y + person.velocity[1] * ahead_s, width, height
