"""Draws the simulated site's empty places."""

import cv2
import numpy as np

from passerby.detections import Image
from passerby.simulation.figures import Colour

WIDTH, HEIGHT = 768, 432
HORIZON_Y = -40
"""Above the picture, as the cameras look down."""
CAMERA_HEIGHT = 3.1
"""In body heights. With the horizon, it sets how tall someone looks at each place."""
FOCAL_PX = 800
_COURT_TILE = 0.45  # body heights
_WALL_Y = 168
"""Where the ground meets the buildings."""


def plaza() -> Image:
    image = _ground((168, 180, 190), tile_px=46, joint=0.84)
    _facade(image, 0, 290, (150, 182, 212), windows=4)
    _facade(image, 290, 520, (196, 208, 216), windows=3, shop=(88, 110, 46))
    _facade(image, 520, WIDTH, (112, 134, 186), windows=3)
    for x in (30, 600):
        _hedge(image, x, _WALL_Y + 14, 140)
    return _finish(image)


def lobby() -> Image:
    image = _ground((198, 206, 210), tile_px=92, joint=0.88)
    _block(image, 0, 0, WIDTH, _WALL_Y, (214, 222, 226), shade=0.9)
    for x in range(0, 290, 10):
        _block(image, x, 0, 9, _WALL_Y, (84 + x % 7, 128 + x % 13, 170 + x % 17), shade=0.8)
    _block(image, 318, 22, 172, _WALL_Y - 22, (70, 66, 62))
    for x in (323, 406):
        _block(image, x, 27, 79, _WALL_Y - 31, (240, 222, 190), shade=0.78)
    for x in (540, 650):
        _block(image, x - 5, 42, 78, _WALL_Y - 42, (120, 120, 122))
        for leaf in (0, 35):
            _block(image, x + leaf, 47, 33, _WALL_Y - 47, (186, 184, 182), shade=0.82)
    mat = np.array([(322, 174), (486, 174), (494, 200), (316, 200)])
    cv2.fillConvexPoly(image, mat, (104, 88, 80), cv2.LINE_AA)
    _block(image, 50, 146, 190, 48, (226, 230, 232), shade=0.8)
    _block(image, 44, 139, 202, 8, (56, 72, 96))
    return _finish(image)


def street() -> Image:
    image = _ground((176, 178, 180), tile_px=62, joint=0.86)
    _facade(image, 0, 250, (104, 120, 168), windows=3, shop=(60, 60, 158))
    _facade(image, 250, 500, (190, 196, 190), windows=3)
    _facade(image, 500, WIDTH, (158, 198, 216), windows=4, shop=(128, 84, 44))
    _block(image, 0, 262, WIDTH, 92, (112, 108, 106), shade=1.08)
    for y in (258, 352):
        _block(image, 0, y, WIDTH, 6, (206, 208, 208), shade=0.8)
    for x in (10, 130, 590, 710):
        _block(image, x, 303, 62, 3, (214, 218, 218))
    for y in range(269, 345, 17):
        spread = (y - 269) // 4
        _block(image, 322 - spread, y, 150 + 2 * spread, 8, (206, 210, 210))
    return _finish(image)


def court(facade: int, heading: float, distance: float) -> Image:
    """Draws one paved court, from a camera that looks at its middle. The heading is in radians,
    and the distance in body heights."""
    y, x = np.ogrid[: HEIGHT * 2, : WIDTH * 2]
    tall_px = (y / 2 - HORIZON_Y) / CAMERA_HEIGHT
    at = ((x - WIDTH) / 2 + 1j * FOCAL_PX) / tall_px - 1j * distance
    at = at * np.exp(1j * heading) / _COURT_TILE
    ground = np.full((*at.shape, 3), (168, 180, 190), np.float32)
    ground[(np.abs(at) > 3.1) & (np.abs(at) < 3.7)] = (128, 146, 184)
    ground[(np.abs(at.real) < 1) & (at.imag < 0) & (np.abs(at) > 3.7)] = (186, 202, 208)
    ground[(at.real % 1 < 0.04) | (at.imag % 1 < 0.04)] *= 0.86
    image = cv2.resize(ground, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA).astype(np.uint8)
    walls = np.roll([(150, 182, 212), (196, 208, 216), (112, 134, 186), (158, 198, 216)], facade, 0)
    _facade(image, 0, 400, walls[0].tolist(), windows=5)
    _facade(image, 400, WIDTH, walls[1].tolist(), windows=4, shop=(88, 110, 46 + 50 * facade))
    _hedge(image, 40 + 230 * facade, _WALL_Y + 14, 140)
    return _finish(image)


def label(image: Image, text: str) -> None:
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.45
    (width, _), _ = cv2.getTextSize(text, font, scale, 1)
    image[HEIGHT - 30 : HEIGHT - 8, WIDTH - width - 24 : WIDTH - 8] //= 4
    origin = (WIDTH - width - 16, HEIGHT - 14)
    cv2.putText(image, text, origin, font, scale, (255, 255, 255), 1, cv2.LINE_AA)


def _ground(colour: Colour, tile_px: int, joint: float) -> Image:
    """Draws square tiles in perspective, which are `tile_px` wide at the picture's bottom."""
    y, x = np.ogrid[: HEIGHT * 2, : WIDTH * 2]
    distance = (HEIGHT - HORIZON_Y) / (y / 2 - HORIZON_Y)
    across, away = (x - WIDTH) / 2 * distance / tile_px, distance * FOCAL_PX / tile_px
    tints = np.random.default_rng(1).uniform(0.95, 1.04, (32, 32))
    light = tints[np.floor(across).astype(int) % 32, away.astype(int) % 32]
    light[(across % 1 < 0.035) | (away % 1 < 0.06)] *= joint
    light = cv2.resize(light, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    light[_WALL_Y : _WALL_Y + 24] *= np.linspace(0.72, 1, 24)[:, None]  # the buildings' shade
    ground: Image = np.minimum(light[..., None] * colour, 255).astype(np.uint8)
    return ground


def _facade(
    image: Image, left: int, right: int, colour: Colour, windows: int, shop: Colour | None = None
) -> None:
    _block(image, left, 0, right - left, _WALL_Y, colour, shade=0.88)
    _block(image, left, _WALL_Y - 12, right - left, 12, (128, 132, 136), shade=0.8)
    _block(image, left, 50, right - left, 5, (222, 228, 230), shade=0.7)
    image[:_WALL_Y, right - 2 : right] //= 2
    pitch = (right - left) // windows
    for x in range(left + pitch // 2, right - pitch // 3, pitch):
        for y, height, width in ((-8, 46, 38), (84, 66, pitch - 14) if shop else (78, 56, 44)):
            _block(image, x - width // 2 - 3, y - 3, width + 6, height + 6, (226, 232, 234))
            _block(image, x - width // 2, y, width, height, (168, 138, 104), shade=0.5)
            _block(image, x - width // 2, y + height // 3, width, 2, (214, 220, 222))
    if shop:
        for stripe, x in enumerate(range(left + 6, right - 16, 12)):
            _block(image, x, 60, 12, 24, (226, 232, 234) if stripe % 2 else shop, shade=0.8)


def _hedge(image: Image, left: int, bottom: int, width: int) -> None:
    random = np.random.default_rng(left)
    for x, y, light in random.uniform((4, 16, 0.6), (width - 4, 38, 1.3), (420, 3)):
        green = [channel * light * (0.6 + y / 60) for channel in (52, 112, 70)]
        cv2.circle(image, (int(left + x), int(bottom - y)), 3, green, -1, cv2.LINE_AA)
    _block(image, left, bottom - 16, width, 16, (150, 156, 160), shade=0.7)


def _block(
    image: Image, x: int, y: int, width: int, height: int, colour: Colour, shade: float = 1
) -> None:
    """Draws a rectangle whose brightness runs from 1 at its top to `shade` at its bottom."""
    part = image[max(y, 0) : y + height, max(x, 0) : x + width]
    part[:] = np.minimum(np.linspace(1, shade, len(part))[:, None, None] * colour, 255)


def _finish(image: Image) -> Image:
    """Adds a lens's softness and dark corners, and the grain of real surfaces."""
    y, x = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    grain = np.random.default_rng(2).normal(0, 0.02, (HEIGHT, WIDTH))
    lit = image * (1.02 - 0.07 * (x**2 + y**2) + grain)[..., None]
    grainy: Image = np.clip(lit, 0, 255).astype(np.uint8)
    return cv2.GaussianBlur(grainy, (3, 3), 0.6)
