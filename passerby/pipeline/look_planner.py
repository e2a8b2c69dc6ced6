"""Turns a camera's frames into a batch for fusion, and looks for the pools."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from passerby.attention.attention import Attention
from passerby.attention.budget import within_budget
from passerby.attention.crops import around, close_up, merged, whole
from passerby.attention.mosaics import masked, mosaics, singly
from passerby.config.topology import SEGMENTATION
from passerby.messages.assignment import Route
from passerby.messages.looks import Batch, Crop, Doubt, FrameInfo, Look, Mosaic, Question, Steering
from passerby.video.frames import Frame

if TYPE_CHECKING:
    from passerby.attention.foreground import Foreground

DOUBT_MARGIN = 2.5  # a second opinion gets more context than a first
HELD_ZOOM = 1.4  # A body may be a small part of the shape by which it is held.
MAX_MASKS = 200
NOMINAL_PIXELS_PER_MS = 20_000  # until a pool has been timed, and in a replay, which times nothing

Chosen = list[tuple[Frame, list[Crop]]]


class LookPlanner:
    def __init__(self, *, sweep_pace: float = 1.0, timed: bool = False) -> None:
        """If `timed`, a pool's `budget_ms` goes by its measured speed, and not a nominal one."""
        self._timed = timed
        self.routes: Mapping[str, Route] = {}
        self.attention = Attention(sweep_pace)
        self._pixels_per_ms: dict[str, float] = {}
        self._doubt_looks: dict[str, Look] = {}
        self._foreground: Foreground | None = None
        self._masks: dict[float, Mosaic] = {}

    def steer(self, steering: Steering, frames: Sequence[Frame]) -> None:
        """Takes in fusion's feedback on a batch, whose frames doubts are cut from."""
        self.attention.steer(steering)
        self._pixels_per_ms = dict(steering.pixels_per_ms if self._timed else ())
        by_pts = {frame.pts_s: frame for frame in frames}
        for pool in self.routes:
            doubts = tuple(d for d in steering.doubts if d.pool == pool and d.pts_s in by_pts)
            if doubts:
                shown = self._show_doubts(pool, doubts, by_pts)
                self._doubt_looks[pool] = Look(Question(pool, doubts=doubts), shown)

    @property
    def has_doubts(self) -> bool:
        return bool(self._doubt_looks)

    def prepare(
        self, frames: Sequence[Frame], remaining_s: Callable[[Frame], float]
    ) -> tuple[Batch, list[Look]]:
        """Returns the batch, and the look for each of its questions."""
        if any(route.traits.sees == "foreground" for route in self.routes.values()):
            for frame in frames:
                self._subtract(frame)
        choices = self.attention.choose(frames)
        chosen = [
            (f, choice.crops) for f, choice in zip(frames, choices, strict=True) if choice.crops
        ]
        looks, self._doubt_looks = list(self._doubt_looks.values()), {}
        if chosen:
            asked = tuple(frame.pts_s for frame, _ in chosen)
            always = [pool for pool, route in self.routes.items() if route.when == "always"]
            fitted = {pool: self._within_budget(pool, chosen) for pool in always}
            looks += [Look(Question(p, frames=asked), self._show(p, fitted[p])) for p in always]
            if chosen not in (detected := [fitted[p] for p in always if p != SEGMENTATION]):
                self._note_left_out(chosen, detected)
        stamps = tuple(
            FrameInfo(
                f.index,
                f.pts_s,
                f.time_s,
                _size(f),
                c.still,
                c.changes,
                remaining_s(f),
                c.new_scene,
                c.shapes,
            )
            for f, c in zip(frames, choices, strict=True)
        )
        weights = {pool: route.traits.weight for pool, route in self.routes.items()}
        memory_s = min((choice.max_memory_s for choice in choices), default=math.inf)
        questions = tuple(look.question for look in looks)
        return Batch(stamps, questions, weights, max_memory_s=memory_s), looks

    def _within_budget(self, pool: str, chosen: Chosen) -> Chosen:
        route = self.routes[pool]
        if not route.budget_ms or route.traits.sees != "crops":
            return chosen
        pixels = route.budget_ms * self._pixels_per_ms.get(pool, NOMINAL_PIXELS_PER_MS)
        budget = pixels / route.traits.person_px**2
        return [(frame, within_budget(frame.picture, crops, budget)) for frame, crops in chosen]

    def _note_left_out(self, chosen: Chosen, fitted: Sequence[Chosen]) -> None:
        """Every detector has a budget, so the last frame may have crops that none will see."""
        shown = [crop for each in fitted for crop in each[-1][1]]
        self.attention.overlook([crop for _, crops in chosen for crop in crops], shown)

    def _subtract(self, frame: Frame) -> None:
        """Keeps the frame's foreground mask for as long as a look may ask for it."""
        if self._foreground is None:
            from passerby.attention.foreground import Foreground

            self._foreground = Foreground()
        mask = self._foreground.update(frame.picture, frame.pts_s)
        self._masks[frame.pts_s] = masked(
            frame, whole(_size(frame), frame.picture.height / 4), mask
        )
        if len(self._masks) > MAX_MASKS:
            del self._masks[next(iter(self._masks))]

    def _show_doubts(
        self, pool: str, doubts: Sequence[Doubt], frames: Mapping[float, Frame]
    ) -> tuple[Mosaic, ...]:
        traits = self.routes[pool].traits
        if traits.sees == "boxes":
            return singly([_close_up(frames[doubt.pts_s], doubt) for doubt in doubts], traits)
        chosen = []
        for pts_s in sorted({doubt.pts_s for doubt in doubts}):
            size, here = _size(frames[pts_s]), [d.box for d in doubts if d.pts_s == pts_s]
            crops = [around(box, max(box[2:]), size, DOUBT_MARGIN) for box in here]
            chosen.append((frames[pts_s], merged(crops)))
        return self._show(pool, self._within_budget(pool, chosen))

    def _show(self, pool: str, chosen: Chosen) -> tuple[Mosaic, ...]:
        """Returns the crops in the form that the pool's expert takes."""
        route = self.routes[pool]
        if route.traits.sees == "foreground":
            return tuple(self._masks[f.pts_s] for f, _ in chosen if f.pts_s in self._masks)
        if route.traits.sees == "frames":
            chosen = [
                (f, [whole(_size(f), min(c.person_px for c in crops))]) for f, crops in chosen
            ]
        return mosaics([(frame, crop) for frame, crops in chosen for crop in crops], route.traits)


def _close_up(frame: Frame, doubt: Doubt) -> tuple[Frame, Crop]:
    crop = close_up(doubt.box, _size(frame))
    return frame, Crop(crop.region, crop.person_px / HELD_ZOOM) if doubt.held else crop


def _size(frame: Frame) -> tuple[int, int]:
    return frame.picture.width, frame.picture.height
