"""Who walks where on the simulated site. Every scene is a seamless loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from passerby.detections import Boxes, Image, areas, as_boxes, clip
from passerby.simulation import scenery
from passerby.simulation.figures import POSES, STRIDE, Outfit, Sprite, sprite
from passerby.simulation.scenery import CAMERA_HEIGHT, FOCAL_PX, HEIGHT, HORIZON_Y, WIDTH

LOOP_S = 24
_COURT_DISTANCE = 8.0
"""From each of the court's cameras to its middle, in body heights."""
_FORESHORTENING = 2.5
"""A step towards the camera is this many times shorter in the picture than one across it."""
_HEADINGS = (15, 50, 90, 130, 165, -140, -90, -40)
"""The directions in which figures are drawn. A pure profile is too thin to look human."""


@dataclass(frozen=True)
class Figure:
    sprite: Sprite
    feet: tuple[float, float]
    height_px: float

    @property
    def box(self) -> tuple[int, int, int, int]:
        x, y, width, height = self.sprite.box * self.height_px
        return round(self.feet[0] + x), round(self.feet[1] + y), round(width), round(height)


@dataclass(frozen=True)
class Walker:
    outfit: Outfit
    route: tuple[tuple[float, float, float], ...]
    """(seconds, x, y) of the feet. Outside these times the walker is out of the picture."""
    lead_s: float = 0
    """How far along the route they are when the loop begins."""

    def figure(self, time_s: float) -> Figure | None:
        time_s = (time_s + self.lead_s) % LOOP_S
        walked, heading = 0.0, 90
        for (start_s, x0, y0), (end_s, x1, y1) in pairwise(self.route):
            across, towards = x1 - x0, (y1 - y0) * _FORESHORTENING
            length = math.hypot(across, towards) / _height_at((y0 + y1) / 2)
            if length:
                degrees = math.degrees(math.atan2(towards, across))
                heading = min(_HEADINGS, key=lambda drawn: abs((degrees - drawn + 180) % 360 - 180))
            if start_s <= time_s < end_s:
                share = (time_s - start_s) / (end_s - start_s)
                pose = round((walked + length * share) / STRIDE * POSES) % POSES if length else None
                x, y = x0 + (x1 - x0) * share, y0 + (y1 - y0) * share
                return Figure(sprite(self.outfit, heading, pose), (x, y), _height_at(y))
            walked += length
        return None


@dataclass(frozen=True)
class Scene:
    place: Callable[[], Image]
    walkers: tuple[Walker, ...] = ()

    def figures(self, time_s: float) -> list[Figure]:
        """Returns the figures, from the farthest to the nearest."""
        present = (walker.figure(time_s) for walker in self.walkers)
        return sorted(filter(None, present), key=lambda figure: figure.feet[1])

    def boxes(self, time_s: float) -> Boxes:
        """Returns the boxes of the people who are at least half inside the picture."""
        whole = as_boxes([figure.box for figure in self.figures(time_s)])
        inside = clip(whole, WIDTH, HEIGHT)
        return inside[areas(inside) >= areas(whole) / 2]

    def draw(self, background: Image, time_s: float) -> Image:
        image, figures = background.copy(), self.figures(time_s)
        for figure in figures:
            (x, y), height = figure.feet, figure.height_px
            box = (x - 0.22 * height, y - 0.06 * height, 0.56 * height, 0.14 * height)
            _overlay(image, _SHADOW, *(round(value) for value in box))
        for figure in figures:
            _overlay(image, figure.sprite.pixels, *figure.box)
        return image


def _height_at(y: float) -> float:
    return (y - HORIZON_Y) / CAMERA_HEIGHT


def _overlay(image: Image, pixels: Image, x: int, y: int, width: int, height: int) -> None:
    part = image[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
    if part.size:
        scaled = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        scaled = scaled[max(-y, 0) :, max(-x, 0) :][: part.shape[0], : part.shape[1]]
        part[:] = np.minimum(part * (1 - scaled[..., 3:] / np.float32(255)) + scaled[..., :3], 255)


def _shadow() -> Image:
    pixels = np.zeros((24, 64, 4), np.uint8)
    cv2.ellipse(pixels, (32, 12), (24, 6), 0, 0, 360, (0, 0, 0, 70), -1)
    return cv2.GaussianBlur(pixels, (0, 0), 2.5)


_SHADOW = _shadow()
_RED = Outfit((52, 50, 176), (84, 58, 42))
_NAVY = Outfit((92, 56, 36), (62, 60, 60), skin=(76, 104, 150), bag=(44, 92, 140))
_GREEN = Outfit((70, 104, 58), (44, 42, 44), hair=(58, 104, 146))
_OCHRE = Outfit((48, 146, 204), (104, 72, 50), skin=(60, 84, 124), hair=(20, 20, 24))
_CHARCOAL = Outfit((58, 54, 54), (116, 84, 60), shoes=(214, 214, 214))
_BLUE = Outfit((178, 122, 62), (46, 44, 48), skin=(112, 150, 196))

_COURT_WALKS = (
    (_RED, 0, ((0, -2.2, 0.2), (3.5, -0.2, 1.9), (7, 2.2, 0.9), (8.5, 2.2, 0.9), (12, 0.9, -1.3),
               (15, 0.9, 0.9), (16.5, 0.9, 0.9), (20.5, -1.4, -1.3), (24, -2.2, 0.2))),
    (_BLUE, 1.5, ((0, 0.4, -4.8), (3.5, 1.5, -1.4), (6.5, -0.7, -0.4), (7.5, -0.7, -0.4),
                  (12, -0.5, -4.8))),
    (_OCHRE, 13, ((0, 0.5, -4.8), (4, -0.2, -1), (6, -1.5, 0.1), (7.5, -0.4, -0.6),
                  (12, -0.4, -4.8))),
)  # fmt: skip
"""Each outfit, lead and route: seconds, and body heights east and north of the court's middle.
Those who leave by the south path go through the hall."""


def _court(facade: int, degrees: float) -> Scene:
    """Returns the court as a camera sees it that faces so many degrees left of north."""
    heading, walkers = math.radians(degrees), []
    for outfit, lead_s, route in _COURT_WALKS:
        times_s, east, north = np.array(route).T
        moments_s = np.arange(0, times_s[-1] + 0.01, 0.25)
        at = np.interp(moments_s, times_s, east + 1j * north) * np.exp(-1j * heading)
        tall_px = FOCAL_PX / (at.imag + _COURT_DISTANCE)
        seen = moments_s, WIDTH / 2 + at.real * tall_px, HORIZON_Y + CAMERA_HEIGHT * tall_px
        walkers.append(Walker(outfit, tuple(map(tuple, np.transpose(seen).tolist())), lead_s))
    return Scene(partial(scenery.court, facade, heading, _COURT_DISTANCE), tuple(walkers))


SCENES = {
    "court-south": _court(0, 0),
    "court-east": _court(1, 75),
    "court-west": _court(2, -75),
    "hall": Scene(
        scenery.lobby,
        (
            Walker(_BLUE, ((0, 820, 340), (3.5, 560, 330), (4, 560, 330), (7.5, 820, 380)), 10.5),
            Walker(_OCHRE, ((0, 820, 320), (3.5, 520, 340), (7, 820, 370)), lead_s=22),
            Walker(
                _GREEN,
                ((0, 130, 250), (4, 300, 330), (14, 300, 330), (18, 130, 250), (24, 130, 250)),
            ),
        ),
    ),
    "plaza": Scene(
        scenery.plaza,
        (
            Walker(_RED, ((0, -50, 330), (11, 820, 350)), lead_s=2.5),
            Walker(_NAVY, ((0, 810, 232), (15, -40, 226)), lead_s=3),
            Walker(_CHARCOAL, ((0, 820, 412), (9, -60, 404)), lead_s=12.5),
            Walker(
                _OCHRE,
                ((0, 390, 262), (4, 560, 290), (9, 560, 290), (16, 230, 280), (20, 230, 280),
                 (24, 390, 262)),
            ),
        ),
    ),
    "lobby": Scene(
        scenery.lobby,
        (
            Walker(_BLUE, ((0, 820, 330), (9, 170, 262), (15, 170, 262), (19, -50, 300)), 3),
            Walker(
                _GREEN,
                ((0, 400, 250), (5, 330, 380), (8, 330, 380), (14, 660, 270), (19, 660, 270),
                 (24, 400, 250)),
            ),
        ),
    ),
    "street": Scene(
        scenery.street,
        (
            Walker(_CHARCOAL, ((0, -40, 222), (16, 810, 222)), lead_s=2.5),
            Walker(_GREEN, ((0, 820, 400), (4, 420, 392), (10, 380, 246), (17, -40, 244)), 2),
            Walker(_RED, ((0, 810, 244), (15, -40, 240)), lead_s=15),
            Walker(_BLUE, ((0, -60, 414), (9, 830, 418)), lead_s=10),
        ),
    ),
    "empty": Scene(scenery.lobby),
}  # fmt: skip
