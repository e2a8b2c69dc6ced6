"""Draws boxes to judge, with their surroundings, as the product shows them on doubt."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from passerby.attention.crops import close_up
from passerby.detections import Box
from passerby.experts.expert import Expert
from training.degrade import darken, degrade
from training.mosaics import Mosaics, Place, warp_boxes
from training.scenes import Scene, cut_out_people, paste_fallen
from training.stills import Corners, Still, areas, corners, intersections, sizes

PERSON_IOU, NOBODY_IOU = 0.5, 0.27  # A box between the two teaches nothing.
SHARES = {
    "person": 0.35,
    "fallen": 0.06,
    "loose": 0.1,
    "mistake": 0.21,
    "other": 0.16,
    "piece": 0.04,
    "background": 0.08,
}
TURNED_SHARE = 0.25
SIZES_PX = (30, 170)  # Of a box in the frame that it is cut from.
DARK_SHARE = 0.12
MISTAKE_SCORE = 0.12

Spot = tuple[int, Corners]
"""A photograph's number, and one box in it."""


@dataclass
class CloseUp:
    scene: Scene
    box: Box
    is_person: bool | None
    """None for a box that lies loosely around someone, from which only the segmentation learns."""


def _overlaps(box: Corners, others: Corners) -> np.ndarray:
    shared = intersections(box[None], others)[0]
    return np.asarray(shared / (areas(box[None]) + areas(others) - shared + 1e-6))


def _mistakes(stills: list[Still], detector: Expert) -> Iterator[Spot]:
    """Yields the boxes that the detector draws where nobody is, at three scales."""
    for index, still in enumerate(stills):
        for scale in (0.3, 0.55, 1.0):
            found = detector.detect(cv2.resize(still.picture, None, fx=scale, fy=scale))
            for box in corners(found.boxes[found.scores > MISTAKE_SCORE] / scale):
                shared = intersections(box[None], np.concatenate([still.people, still.ignore]))
                if shared.sum() < 0.3 * areas(box[None])[0] and sizes(box[None])[0] > 24:
                    yield index, box


class CloseUps:
    """An endless source of people, and of things that a detector might take for people."""

    def __init__(self, stills: list[Still], detector: Expert, seed: int) -> None:
        self._stills, self._random = stills, Random(seed)
        self.mosaics, self._cutouts = Mosaics(stills, seed, TURNED_SHARE), cut_out_people(stills)
        people = [(i, b) for i, s in enumerate(stills) for b in s.people[sizes(s.people) > 32]]
        self._spots: dict[str, list[Spot]] = {
            "person": people,
            "loose": people,
            "fallen": [(i, b) for i, s in enumerate(stills) if not len(s.people) for b in s.others],
            "piece": [(i, box) for i, box in people if sizes(box[None])[0] > 150],
            "mistake": list(_mistakes(stills, detector)),
            "other": [(i, b) for i, s in enumerate(stills) for b in s.others[sizes(s.others) > 32]],
        }

    def draw(self) -> CloseUp:
        """Returns a new example."""
        while True:
            (kind,) = self._random.choices(list(SHARES), list(SHARES.values()))
            if drawn := self._cut(kind, *self._choose(kind)):
                return drawn

    def _choose(self, kind: str) -> Spot:
        random = self._random
        if kind == "background":
            index = random.randrange(len(self._stills))
            box = np.array([0, 0, *self._stills[index].picture.shape[1::-1]], np.float32)
        else:
            index, box = random.choice(self._spots[kind])
        sides = box[2:] - box[:2]
        if kind in ("background", "piece"):
            part = sides * [random.uniform(0.12, 0.7), random.uniform(0.2, 0.6)]
            start = box[:2] + (sides - part) * [random.random(), random.uniform(0.3, 1)]
            return index, np.r_[start, start + part].astype(np.float32)
        if kind == "loose":
            return index, box + (
                sides.max()
                * np.array([-0.45, -0.45, 0.45, 0.45])
                * [random.random() ** 2 for _ in range(4)]
            ).astype(np.float32)
        jitter = np.tile(sides, 2) * [random.gauss(0, 0.06) for _ in range(4)]
        return index, (box + jitter).astype(np.float32)

    def _cut(self, kind: str, index: int, source: Corners) -> CloseUp | None:
        random = self._random
        size_px = SIZES_PX[0] * (SIZES_PX[1] / SIZES_PX[0]) ** random.random() ** 0.6
        scale = min(size_px / float(sizes(source[None])[0]), 1.3)
        rows, columns = self._stills[index].picture.shape[:2]
        # The smaller frames cut the body, as the picture of a doorbell does.
        width, height = (
            max(16, int(min(size_px * random.uniform(0.9, 3), side * scale)))
            for side in (columns, rows)
        )
        place = Place(index, *((source[:2] + source[2:]) / 2).tolist(), scale)
        scene, homography = self.mosaics.crop(place, width, height)
        box = warp_boxes(source[None], homography)[0].clip(0, [width, height] * 2)
        if kind == "fallen":  # Someone lies on a bed, a sofa or a floor, in an upright room.
            before = len(scene.people)
            paste_fallen(
                scene,
                random.choice(self._cutouts),
                random.uniform(0.5, 0.9) * max(width, height),
                random,
            )
            if len(scene.people) <= before:
                return None
            box = scene.people[-1]
        if (box[2:] - box[:2]).min() < 6:
            return None
        overlap = _overlaps(box, scene.people).max(initial=0)
        ignored = intersections(box[None], scene.ignore).sum() > 0.3 * areas(box[None])[0]
        unclear = overlap > NOBODY_IOU or kind == "person" or (ignored and kind != "piece")
        if overlap < PERSON_IOU and unclear and kind != "loose":
            return None
        if random.random() < DARK_SHARE:
            scene.picture = darken(scene.picture, random)
        scene.picture = degrade(scene.picture, random)
        left, top, right, bottom = box.tolist()
        x, y, w, h = close_up((left, top, right - left, bottom - top), (width, height)).region
        window, shift = np.s_[y : y + h, x : x + w], np.array([x, y] * 2, np.float32)
        shown = Scene(
            scene.picture[window], scene.mask[window], scene.people - shift, scene.ignore - shift
        )
        inside = (left - x, top - y, right - left, bottom - top)
        return CloseUp(shown, inside, None if kind == "loose" else bool(overlap >= PERSON_IOU))
