"""Draws training mosaics like those that the product sends: scaled crops with thin grey seams."""

import math
from collections import deque
from itertools import accumulate
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from passerby.experts.shipped import PERSON_PX
from passerby.messages.traits import GREY
from training.degrade import degrade, recolour
from training.scenes import (
    MASK_UNKNOWN,
    Scene,
    cut_out_people,
    paste_crowd,
    paste_fallen,
    paste_obstacle,
)
from training.stills import Corners, Pixels, Still, areas, sizes

SIZE_SPREAD = 0.4  # Of the logarithm of a person's size.
SMALLEST_PX, LARGEST_PX = 20, 176  # People outside this range count neither way.
MOST_ENLARGEMENT = 2.0
LEAST_VISIBLE = 0.4  # Of a person cut by a seam.
HEIGHT, WIDTH = 192, 256
GIANT_PX = 230  # The limbs of anyone larger count as background, so that they get no box.
BACKGROUND_SHARE, MISTAKE_SHARE, OTHERS_SHARE, GIANT_SHARE = 0.11, 0.16, 0.1, 0.03
PEDESTRIAN_SHARE = 0.5  # Of the crops of people. The rest take every posture alike.
CROWD_SHARE, OBSTACLE_SHARE, FALLEN_SHARE, TURNED_SHARE = 0.25, 0.35, 0.07, 0.14


class Place(NamedTuple):
    """A point of a photograph, and the scale to show it at."""

    still: int
    x: float
    y: float
    scale: float


class Tile(NamedTuple):
    """Where in a mosaic a photograph went, and the homography that took it there."""

    still: int
    scale: float
    window: tuple[int, int, int, int]
    homography: np.ndarray


def _pedestrian_weight(still: Still, box: Corners) -> float:
    """Favours upright, whole people who have enough pixels."""
    width, height = box[2:] - box[:2]
    if height < 18:
        return 0.0
    upright = np.interp(height / max(width, 1), (1.0, 2.3), (0.25, 1.0))
    whole = 0.5 if box[3] > len(still.picture) - 3 else 1.0
    return float(upright * whole * min(1, height / 56))


def _anyone_weight(still: Still, box: Corners) -> float:
    """Favours people who have enough pixels, and the few who are wider than tall."""
    width, height = box[2:] - box[:2]
    return float(min(1, max(width, height) / 110) ** 2 * (1.6 if width > height else 1))


def warp_boxes(boxes: Corners, homography: np.ndarray) -> Corners:
    """Follows the middle of each side: the corners of a tilted box would make it too loose."""
    if not len(boxes):
        return boxes
    points = np.repeat((boxes[:, None, :2] + boxes[:, None, 2:]) / 2, 4, axis=1)
    points[:, range(4), (0, 1, 0, 1)] = boxes
    moved = cv2.perspectiveTransform(points, homography)
    return np.concatenate([moved.min(1), moved.max(1)], axis=1, dtype=np.float32)


class Mosaics:
    """An endless source of augmented mosaics that returns to the places where the net was wrong."""

    def __init__(self, stills: list[Still], seed: int, turned_share: float = TURNED_SHARE) -> None:
        self._turned_share = turned_share
        self._stills = stills
        self._random = Random(seed)
        self._pyramids = [self._pyramid(still.picture) for still in stills]
        self._cutouts = cut_out_people(stills)
        self._empty = [
            still.picture for still in stills if not len(still.people) + len(still.ignore)
        ]
        self._people = [(i, box) for i, still in enumerate(stills) for box in still.people]
        self._pedestrians, self._anyone = (
            list(accumulate(weight(stills[i], box) for i, box in self._people))
            for weight in (_pedestrian_weight, _anyone_weight)
        )
        self._others = [(i, box) for i, still in enumerate(stills) for box in still.others]
        self._mistakes: deque[Place] = deque(maxlen=3000)

    @staticmethod
    def _pyramid(picture: Pixels) -> list[cv2.typing.MatLike]:
        smaller = (
            cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for scale in (0.5, 0.25)
        )
        return [picture, *smaller]

    def draw(self) -> tuple[Scene, list[Tile]]:
        """A new mosaic, and the tiles that it is made of."""
        random = self._random
        picture = np.full((HEIGHT, WIDTH, 3), GREY, np.uint8)
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        people, ignore, tiles = [], [], []
        gap, split = random.choice((0, 2, 2, 4, 4, 8)), random.randint(64, HEIGHT - 64)
        rows = [(0, HEIGHT)] if random.random() < 0.15 else [(0, split), (split + gap, HEIGHT)]
        for top, bottom in rows:
            left = 0
            while left < WIDTH - 24:
                place = self._choose_place(bottom - top)
                rows_px, columns_px = self._stills[place.still].picture.shape[:2]
                width = min(random.randint(48, 220), int(columns_px * place.scale), WIDTH - left)
                height = min(bottom - top, int(rows_px * place.scale))
                scene, homography = self.crop(place, width, height)
                window = np.s_[top : top + height, left : left + width]
                picture[window], mask[window] = scene.picture, scene.mask
                people.append(scene.people + np.array([left, top] * 2, np.float32))
                ignore.append(scene.ignore + np.array([left, top] * 2, np.float32))
                tiles.append(Tile(place.still, place.scale, (left, top, width, height), homography))
                left += width + gap
        picture = degrade(picture, random)
        return Scene(picture, mask, np.concatenate(people), np.concatenate(ignore)), tiles

    def note_mistake(self, tiles: list[Tile], x: float, y: float) -> None:
        """Remembers a point of a mosaic where the net saw someone who is not there."""
        for tile in tiles:
            left, top, width, height = tile.window
            if 0 <= x - left < width and 0 <= y - top < height:
                u, v, w = np.linalg.solve(tile.homography, [x - left, y - top, 1])
                self._mistakes.append(Place(tile.still, u / w, v / w, tile.scale))

    def _choose_place(self, row_px: int) -> Place:
        random = self._random
        kind = random.random()
        if kind < MISTAKE_SHARE and len(self._mistakes) > 100:
            place = random.choice(self._mistakes)
            return place._replace(
                scale=float(np.clip(place.scale * random.uniform(0.85, 1.15), 0.25, 2))
            )
        kind -= MISTAKE_SHARE
        if kind < BACKGROUND_SHARE:
            index = random.randrange(len(self._stills))
            height, width = self._stills[index].picture.shape[:2]
            scale = max(2 ** random.uniform(-1.7, 0.7), row_px / height)
            return Place(index, random.uniform(0, width), random.uniform(0, height), scale)
        kind -= BACKGROUND_SHARE
        if kind < OTHERS_SHARE and self._others:
            return self._place_of(*random.choice(self._others), row_px)
        if kind > 1 - MISTAKE_SHARE - BACKGROUND_SHARE - GIANT_SHARE:
            index, box = random.choices(self._people, cum_weights=self._anyone)[0]
            scale = min(random.uniform(GIANT_PX, 400) / sizes(box[None])[0], MOST_ENLARGEMENT)
            return Place(index, random.uniform(*box[::2]), random.uniform(*box[1::2]), scale)
        walking = random.random() < PEDESTRIAN_SHARE
        for _ in range(4 if walking else 2):  # Prefers a photograph that fills the row.
            weights = self._pedestrians if walking else self._anyone
            place = self._place_of(*random.choices(self._people, cum_weights=weights)[0], row_px)
            if len(self._stills[place.still].picture) * place.scale > 0.8 * row_px:
                break
        return place

    def _place_of(self, index: int, box: Corners, row_px: int) -> Place:
        """Centres a box, at about the size at which the product shows a person."""
        size = min(max(self._random.lognormvariate(math.log(PERSON_PX), SIZE_SPREAD), 26), 150)
        if row_px == HEIGHT:
            size = min(size * 1.25, 160)
        scale = min(min(size, row_px * 1.1) / max(float(sizes(box[None])[0]), 1), MOST_ENLARGEMENT)
        return Place(index, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, max(scale, 0.1))

    def _viewpoint(self, place: Place, width: int, height: int) -> np.ndarray:
        """A homography that mirrors, tilts, and foreshortens as a camera on a pole does."""
        random = self._random
        rows, columns = self._stills[place.still].picture.shape[:2]
        centre = []
        for at, side, limit, play in ((place.x, width, columns, 0.4), (place.y, height, rows, 0.2)):
            reach = side / place.scale / 2
            centre.append(
                min(max(at + random.uniform(-play, play) * 2 * reach, reach), limit - reach)
            )
        stretch, angle = random.uniform(0.9, 1.12), random.gauss(0, 0.05)
        if random.random() < self._turned_share:  # Few photographs show anyone bending or lying.
            angle = random.choice((-1, 1)) * random.triangular(0.3, 2.0, math.pi / 2)
        scale_x = place.scale * stretch * random.choice((-1, 1))
        scale_y = place.scale / stretch**0.5
        keystone = random.uniform(-0.0003, 0.0018) if random.random() < 0.4 else 0
        cos, sin = math.cos(angle), math.sin(angle)
        view = [[scale_x * cos, -scale_y * sin, 0], [scale_x * sin, scale_y * cos, 0], [0, 0, 1]]
        to_tile = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]])
        tilt = np.array([[1, 0, 0], [0, 1, 0], [0, keystone, 1]])
        return np.asarray(
            to_tile @ tilt @ view @ [[1, 0, -centre[0]], [0, 1, -centre[1]], [0, 0, 1]]
        )

    def crop(self, place: Place, width: int, height: int) -> tuple[Scene, np.ndarray]:
        """One augmented tile, and the homography that took its photograph there."""
        random, still = self._random, self._stills[place.still]
        homography = self._viewpoint(place, width, height)
        level = int(np.clip(-math.log2(place.scale) + random.uniform(-0.2, 0.4), 0, 2))

        def warp(source: cv2.typing.MatLike, step: int, method: int, fill: int) -> Pixels:
            # Boxes measure from pixel edges and OpenCV from pixel centres.
            from_centres = [[step, 0, step / 2], [0, step, step / 2], [0, 0, 1]]
            matrix = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ homography @ from_centres
            size, border = (width, height), (fill,) * 3
            return np.asarray(
                cv2.warpPerspective(source, matrix, size, flags=method, borderValue=border)
            )

        picture = warp(self._pyramids[place.still][level], 2**level, cv2.INTER_LINEAR, GREY)
        mask = np.full((height, width), MASK_UNKNOWN, np.uint8)
        if still.mask is not None:
            mask = warp(still.mask, 1, cv2.INTER_NEAREST, 0)
        limits = np.array([width, height] * 2, np.float32)
        whole = warp_boxes(still.people, homography)
        people = whole.clip(0, limits)
        ignore = warp_boxes(still.ignore, homography).clip(0, limits)
        inside = areas(people) > 0
        whole, shown_px = whole[inside], sizes(people[inside])
        scene = Scene(picture, mask, people[inside], ignore[areas(ignore) > 0])
        cut = areas(scene.people) < LEAST_VISIBLE * areas(whole)
        tiny = (shown_px < SMALLEST_PX) | (shown_px < 14 * place.scale)
        # A giant's head and shoulders look like a caller at a doorbell, so they count neither way.
        giant = (sizes(whole) > GIANT_PX) & (whole[:, 3] - whole[:, 1] > whole[:, 2] - whole[:, 0])
        chest = whole[giant, 1] + 0.45 * (whole[giant, 3] - whole[giant, 1])
        scene.people[giant, 3] = chest.clip(scene.people[giant, 1], height)
        scene.set_aside(cut | tiny | (sizes(whole) > LARGEST_PX))
        scene.ignore = scene.ignore[areas(scene.ignore) > 0]

        person_px = min(max(random.lognormvariate(math.log(PERSON_PX), 0.3), 30), 1.1 * height)
        if height > 32 and random.random() < CROWD_SHARE:
            paste_crowd(scene, self._cutouts, person_px, random)
        if height > 32 and random.random() < FALLEN_SHARE:
            paste_fallen(scene, random.choice(self._cutouts), person_px, random)
        if random.random() < OBSTACLE_SHARE:
            for _ in range(random.randint(1, 2)):
                paste_obstacle(scene, random.choice(self._empty), person_px, random)
        scene.picture = recolour(scene.picture, random)
        return scene, homography
