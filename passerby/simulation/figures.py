"""Draws the simulated site's people: a walking skeleton fleshed out with shaded capsules."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from passerby.detections import Floats, Image

Colour = tuple[int, int, int]
"""Blue, green, red."""

POSES = 14
"""In one cycle of two steps."""
STRIDE = 0.72
"""The length of that cycle, in body heights."""
_HEIGHT_PX = 180
_CANVAS = (204, 132)
_FEET = np.array([66, 192])
_GIRTH = 1.16
"""Clothes are looser than the body in them."""
_TILT = math.radians(14)
"""How steeply the cameras look down."""
_LIGHT = np.array([-0.5, -0.62, 0.6])
"""Towards the sun: right, down and out of the picture."""


@dataclass(frozen=True)
class Outfit:
    top: Colour
    trousers: Colour
    skin: Colour = (132, 162, 212)
    hair: Colour = (28, 36, 48)
    shoes: Colour = (30, 30, 34)
    bag: Colour | None = None


@dataclass(frozen=True)
class Sprite:
    pixels: Image
    """BGRA, with the colours already multiplied by the alpha, and no empty border."""
    box: Floats
    """Where the pixels lie, from the point between the feet, in body heights."""


@dataclass(frozen=True)
class _Capsule:
    """Points are (forward, up, left), and all lengths are in body heights."""

    start: Floats
    end: Floats
    radii: tuple[float, float]
    colour: Colour
    cloth: bool = False


@lru_cache(maxsize=1024)
def sprite(outfit: Outfit, heading: int, pose: int | None) -> Sprite:
    """`heading` is in degrees, 0 to the right and 90 towards the camera. No pose is standing."""
    canvas = np.zeros((*_CANVAS, 4), np.uint8)
    depth = np.full(_CANVAS, -np.inf, np.float32)
    turn = math.radians(heading)
    right = np.array([math.cos(turn), 0, math.sin(turn)])
    near = np.array([math.sin(turn), 0, -math.cos(turn)])
    up = np.array([0, 1, 0])
    down = near * math.sin(_TILT) - up * math.cos(_TILT)
    view = np.array([right, down, near * math.cos(_TILT) + up * math.sin(_TILT)]) * _HEIGHT_PX
    for capsule in _body(outfit, pose):
        _paint(canvas, depth, capsule, view)
    x, y, width, height = cv2.boundingRect(canvas[..., 3].copy())
    box = np.array([x - _FEET[0], y - _FEET[1], width, height]) / _HEIGHT_PX
    return Sprite(canvas[y : y + height, x : x + width].copy(), box)


def _body(outfit: Outfit, pose: int | None) -> Iterator[_Capsule]:
    phase = 2 * math.pi * (pose or 0) / POSES
    walking = pose is not None
    lift = -0.016 * math.sin(phase) ** 2

    def at(forward: float, up: float, left: float = 0) -> Floats:
        return np.array([forward, up + lift, left])

    for side in (1, -1):
        swing = side * math.sin(phase) if walking else side * 0.08
        # The knee bends most while its leg swings forward.
        bend = 0.1 + 0.85 * max(0, side * math.cos(phase + 0.55)) ** 2 if walking else 0.04
        hip = at(0, 0.52, side * 0.048)
        knee = hip + _limb(0.245, 0.06 * walking + 0.32 * swing, side * 0.006)
        ankle = knee + _limb(0.235, 0.06 * walking + 0.32 * swing - bend, side * 0.004)
        yield _Capsule(hip, knee, (0.056, 0.038), outfit.trousers, cloth=True)
        yield _Capsule(knee, ankle, (0.038, 0.026), outfit.trousers, cloth=True)
        heel = ankle + _limb(0.022, -0.4)
        toe = heel + _limb(0.092, 1.5 + 0.3 * swing - 0.6 * bend, side * 0.012)
        yield _Capsule(heel, toe, (0.023, 0.017), outfit.shoes)

        shoulder = at(0, 0.795, side * 0.103)
        elbow = shoulder + _limb(0.17, -0.08 - 0.33 * swing, side * 0.022)
        wrist = elbow + _limb(0.14, 0.28 - 0.48 * swing)
        yield _Capsule(shoulder, elbow, (0.034, 0.028), outfit.top, cloth=True)
        yield _Capsule(elbow, wrist, (0.028, 0.021), outfit.top, cloth=True)
        hand = wrist + _limb(0.055, 0.35 - 0.48 * swing)
        yield _Capsule((wrist + hand) / 2, hand, (0.018, 0.016), outfit.skin)
        yield _Capsule(shoulder, at(0, 0.825, side * 0.025), (0.033, 0.03), outfit.top, cloth=True)
        eye = at(0.061, 0.936, side * 0.02)
        yield _Capsule(eye, eye + np.array([0, 0.003, 0]), (0.007, 0.008), (52, 60, 82))

    for left in (-0.036, 0, 0.036):
        chest, waist = at(0.008, 0.765, left * 1.15), at(0, 0.555, left)
        yield _Capsule(chest, waist, (0.066, 0.064), outfit.top, cloth=True)
    yield _Capsule(at(0.002, 0.83), at(0.012, 0.9), (0.029, 0.027), outfit.skin)
    yield _Capsule(at(0.012, 0.94), at(0.028, 0.898), (0.049, 0.034), outfit.skin)
    yield _Capsule(at(0.06, 0.925), at(0.066, 0.912), (0.006, 0.008), outfit.skin)
    yield _Capsule(at(0.006, 0.955), at(-0.012, 0.925), (0.052, 0.041), outfit.hair)
    if outfit.bag:
        yield _Capsule(at(-0.085, 0.74), at(-0.09, 0.63), (0.055, 0.062), outfit.bag, cloth=True)


def _limb(length: float, angle: float, left: float = 0) -> Floats:
    """Hangs down, swung forward by an angle in radians."""
    return np.array([length * math.sin(angle), -length * math.cos(angle), left])


def _paint(canvas: Image, depth: Floats, capsule: _Capsule, view: Floats) -> None:
    start, end = (view @ point + (*_FEET, 0) for point in (capsule.start, capsule.end))
    girth = _GIRTH if capsule.cloth else 1.08
    first, last = (radius * _HEIGHT_PX * girth for radius in capsule.radii)
    reach = max(first, last) + 1
    left, top = np.maximum(np.minimum(start, end)[:2] - reach, 0).astype(int)
    right, bottom = np.minimum(np.maximum(start, end)[:2] + reach, _CANVAS[::-1]).astype(int)
    y, x = np.ogrid[top:bottom, left:right]
    axis = end - start
    x, y = x - start[0], y - start[1]
    along = np.clip((x * axis[0] + y * axis[1]) / (axis[0] ** 2 + axis[1] ** 2 + 1e-6), 0, 1)
    radius = first + (last - first) * along
    normal_x, normal_y = (x - along * axis[0]) / radius, (y - along * axis[1]) / radius
    normal_z = np.sqrt(np.maximum(1 - normal_x**2 - normal_y**2, 0))
    z = start[2] + along * axis[2] + normal_z * radius
    shown = (normal_z > 0) & (z > depth[top:bottom, left:right])
    sun = normal_x * _LIGHT[0] + normal_y * _LIGHT[1] + normal_z * _LIGHT[2]
    light = 0.55 + 0.55 * np.maximum(sun, 0)
    if capsule.cloth:
        light *= 1 + 0.07 * np.sin(0.55 * y + 2.2 * np.sin(0.21 * x + 0.13 * y))  # folds
    depth[top:bottom, left:right][shown] = z[shown]
    part = canvas[top:bottom, left:right]
    part[shown, :3] = np.minimum(light[shown, None] * capsule.colour, 255)
    part[shown, 3] = 255
