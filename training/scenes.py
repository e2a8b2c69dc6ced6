"""A training picture with its labels, and the people and obstacles that are pasted into it."""

import math
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from training.stills import Corners, Pixels, Still, areas, intersections

MASK_UNKNOWN = 100  # In `Scene.mask`, where the photograph came without one.
MOST_HIDDEN = 0.7  # A person hidden beyond this share counts neither way.
OBSTACLE_SIZES = {  # The ranges of width and height, in people's heights.
    "pole": ((0.03, 0.12), (0.8, 2.0)),
    "sign": ((0.2, 0.6), (0.15, 0.45)),
    "wall": ((0.4, 0.8), (0.3, 0.5)),
    "blob": ((0.2, 0.5), (0.5, 1.1)),
    "rods": ((0.15, 0.6), (0.6, 1.5)),
}


@dataclass
class Scene:
    """Pixels, boxes, and a mask that is 255 on people, 0 elsewhere, or `MASK_UNKNOWN`."""

    picture: Pixels
    mask: Pixels
    people: Corners
    ignore: Corners

    def set_aside(self, which: np.ndarray) -> None:
        """Moves the chosen people to `ignore`."""
        self.ignore = np.concatenate([self.ignore, self.people[which]])
        self.people = self.people[~which]


def cut_out_people(stills: list[Still]) -> list[Pixels]:
    """BGRA cut-outs of upright people who touch nobody else and are not cut by the frame."""
    cutouts = []
    for still in stills:
        if still.mask is None:
            continue
        shared = intersections(still.people, still.people).sum(1) / (areas(still.people) + 1e-6) - 1
        for left, top, right, bottom in still.people[shared < 0.08].round().astype(int):
            height, width = bottom - top, right - left
            if height < 44 or height < 1.8 * width or bottom > len(still.picture) - 3:
                continue
            alpha = still.mask[top:bottom, left:right]
            if alpha.size and alpha.mean() > 0.35 * 255:
                cutout = np.dstack([still.picture[top:bottom, left:right], alpha])
                scale = min(1, 128 / height)
                small = cv2.resize(cutout, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                cutouts.append(np.asarray(small))
    return cutouts


def _paste(scene: Scene, cutout: Pixels, x: int, y: int, mask_value: int) -> Corners:
    """Blends a cut-out in. People behind it keep their whole box, as in surveillance labels."""
    height, width = scene.mask.shape
    left, top = max(x, 0), max(y, 0)
    right, bottom = min(x + cutout.shape[1], width), min(y + cutout.shape[0], height)
    if right - left < 2 or bottom - top < 2:
        return np.zeros((0, 4), np.float32)
    visible = cutout[top - y : bottom - y, left - x : right - x]
    alpha = visible[..., 3] * np.float32(1 / 255)
    window = np.s_[top:bottom, left:right]
    colours = cv2.cvtColor(visible, cv2.COLOR_BGRA2BGR)
    scene.picture[window] = cv2.blendLinear(colours, scene.picture[window], alpha, 1 - alpha)
    scene.mask[window][alpha > 0.5] = mask_value
    box = np.array([[left, top, right, bottom]], np.float32)
    if alpha.mean() > 0.3:  # Rods hide next to nothing.
        scene.set_aside(intersections(scene.people, box)[:, 0] > MOST_HIDDEN * areas(scene.people))
    return box


def _dress(cutout: Pixels, random: Random) -> None:
    """Shades the upper and the lower clothes, so that a few hundred cut-outs look like many."""
    neck, waist = int(len(cutout) * 0.16), int(len(cutout) * random.uniform(0.48, 0.62))
    for clothes in (cutout[neck:waist], cutout[waist:]):
        if random.random() < 0.6:
            shade = random.uniform(0.25, 1.2)
            gains = [shade * random.uniform(0.8, 1.2) for _ in range(3)]
            clothes[:] = cv2.transform(clothes, np.diag([*gains, 1.0]))


def paste_crowd(scene: Scene, cutouts: list[Pixels], person_px: float, random: Random) -> None:
    """Adds a few people, mostly shoulder to shoulder with someone who is already there."""
    height, width = scene.mask.shape
    for _ in range(random.randint(1, 4)):
        if len(scene.people) and random.random() < 0.7:
            left, top, right, bottom = random.choice(scene.people.tolist())
            tall = max(bottom - top, 0.7 * person_px) * random.uniform(0.9, 1.25)
            centre = (left + right) / 2 + random.choice((-1, 1)) * random.uniform(0.12, 0.45) * tall
            y = top + random.uniform(-0.08, 0.3) * tall
        else:
            tall = person_px * random.uniform(0.75, 1.25)
            centre, y = random.uniform(0, width), random.uniform(0, max(0, height - tall))
        source = random.choice(cutouts)
        wide = tall * source.shape[1] / source.shape[0] * random.uniform(0.85, 1.2)
        method = cv2.INTER_AREA if len(source) > 1.7 * tall else cv2.INTER_LINEAR
        cutout = np.asarray(cv2.resize(source, (round(wide), round(tall)), interpolation=method))
        if random.random() < 0.5:
            cutout = np.asarray(cv2.flip(cutout, 1))
        _dress(cutout, random)
        _paste_person(scene, cutout, round(centre - wide / 2), round(y))


def paste_fallen(scene: Scene, source: Pixels, person_px: float, random: Random) -> None:
    """Lays a person on the ground of an upright scene, in any direction, and foreshortened."""
    angle = random.choice((-1, 1)) * random.triangular(0.7, math.pi, math.pi / 2)
    cos, sin, side = math.cos(angle), math.sin(angle), 2 * len(source)
    turn = np.diag([1, random.uniform(0.6, 1)]) @ [[cos, -sin], [sin, cos]] @ np.diag([1.15, 1])
    shift = side / 2 - turn @ [source.shape[1] / 2, len(source) / 2]
    cutout = source.copy()
    _dress(cutout, random)
    turned = cv2.warpAffine(cutout, np.c_[turn, shift], (side, side))
    x, y, wide, tall = cv2.boundingRect(turned[..., 3])
    scale = person_px / max(wide, tall)
    turned = cv2.resize(
        turned[y : y + tall, x : x + wide], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
    )
    height, width = scene.mask.shape
    left, top = (
        random.randint(0, max(0, room))
        for room in np.subtract((width, height), turned.shape[1::-1])
    )
    _paste_person(scene, np.asarray(turned), left, top)


def _paste_person(scene: Scene, cutout: Pixels, x: int, y: int) -> None:
    box = _paste(scene, cutout, x, y, 255)
    scene.people = np.concatenate([scene.people, box])
    if len(box) and areas(box)[0] < 0.5 * cutout.shape[0] * cutout.shape[1]:
        scene.set_aside(np.arange(len(scene.people)) == len(scene.people) - 1)


def _outline(kind: str, width: int, height: int, random: Random) -> Pixels:
    alpha = np.zeros((height, width), np.uint8)
    points = [(random.randrange(width), random.randrange(height)) for _ in range(9)]
    if kind == "blob":
        cv2.fillConvexPoly(alpha, cv2.convexHull(np.array(points)), (255,), cv2.LINE_AA)
    elif kind == "rods":
        joint = (width // 2, round(height * random.uniform(0.1, 0.6)))
        feet = [(x, height) for x, _ in points[: random.randint(1, 4)]]
        for end in [(width // 2, 0), *feet]:
            cv2.line(alpha, joint, end, (255,), 1, cv2.LINE_AA)
        knob = (random.randint(0, width // 3), random.randint(0, height // 10))
        cv2.ellipse(alpha, (width // 2, knob[1]), knob, 0, 0, 360, (255,), -1, cv2.LINE_AA)
    else:
        alpha[:] = 255
    return alpha


def paste_obstacle(scene: Scene, texture: Pixels, person_px: float, random: Random) -> None:
    """Adds a pole, a sign, an upright blob or a stand of rods, cut from a picture of nobody.

    They hide parts of people, and they keep the edge of a paste from giving a person away.
    """
    height, width = scene.mask.shape
    x, y = random.uniform(0, width), random.uniform(0, height)
    kind = random.choice(list(OBSTACLE_SIZES))
    if kind in ("pole", "sign", "wall") and len(scene.people):
        left, top, right, bottom = random.choice(scene.people.tolist())
        x, y = random.uniform(left, right), random.uniform(top + 0.25 * (bottom - top), bottom)
    wide, tall = (max(2, round(person_px * random.uniform(*span))) for span in OBSTACLE_SIZES[kind])
    row, column = (random.randrange(max(1, side - 48)) for side in texture.shape[:2])
    patch = cv2.resize(texture[row : row + 48, column : column + 32], (wide, tall))
    if random.random() < 0.4:
        patch = cv2.convertScaleAbs(patch, alpha=random.uniform(0.1, 0.5))
    cutout = np.dstack([patch, _outline(kind, wide, tall, random)])
    _paste(scene, cutout, round(x - wide / 2), round(y - tall / 2), 0)
