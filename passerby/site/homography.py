"""Mappings between views of a floor. A point's third coordinate is positive where it can be seen.

Arrays of feet have the fields of `Feet` along their first axis.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from passerby.config.floor import FloorPoint
from passerby.messages.site import Point

Array = NDArray[Any]

HEIGHT_ERROR = 0.15  # the share by which a box's height misjudges someone's distance
_RIDGE = 1e-6  # keeps the equations of a straight walk solvable


def matrix(values: Sequence[float]) -> Array:
    return np.reshape(values, (3, 3))


def flat(homography: Array) -> tuple[float, ...]:
    return tuple(homography.ravel().tolist())


def project(homography: Sequence[float], x: float, y: float) -> Point | None:
    """Returns None for a point beyond the horizon."""
    a, b, c, d, e, f, g, h, i = homography
    w = g * x + h * y + i
    return ((a * x + b * y + c) / w, (d * x + e * y + f) / w) if w > 1e-9 else None


def outline(points: Array) -> tuple[Point, ...]:
    """Returns the convex hull of rows of x and y."""
    hull = cv2.convexHull(np.ascontiguousarray(points, np.float32)).reshape(-1, 2)
    return tuple((round(x, 3), round(y, 3)) for x, y in hull.tolist())


def from_floor_points(points: Sequence[FloorPoint]) -> Array:
    """Returns the mapping from a picture to metres."""
    picture, floor = np.hsplit(np.array(points, float), 2)
    centre = floor.mean(axis=0)  # OpenCV fits in single precision.
    fitted, _ = cv2.findHomography(picture, floor - centre)
    homography = matrix((1, 0, centre[0], 0, 1, centre[1], 0, 0, 1)) @ fitted
    scaled: Array = homography / (homography[2] @ (*picture.mean(axis=0), 1))
    return scaled


def mismatch(homography: Any, first: Any, second: Any) -> tuple[Any, Any]:
    """Returns the squared distance between feet in two pictures, in their standard errors, and the
    third coordinate of the mapped ones. It takes single values or arrays alike."""
    a, b, c, d, e, f, g, h, i = homography
    x, y, _, error_x, error_y = first
    w = g * x + h * y + i + 1e-12
    u, v = (a * x + b * y + c) / w, (d * x + e * y + f) / w
    error_x, error_y = error_x / w, error_y / w
    ux, uy = (a - u * g) * error_x, (b - u * h) * error_y
    vx, vy = (d - v * g) * error_x, (e - v * h) * error_y
    uu, vv = ux * ux + uy * uy + second[3] ** 2, vx * vx + vy * vy + second[4] ** 2
    uv, du, dv = ux * vx + uy * vy, u - second[0], v - second[1]
    return (du * du * vv - 2 * du * dv * uv + dv * dv * uu) / (uu * vv - uv * uv + 1e-30), w


def rays(feet: Array) -> Array:
    """Returns feet as points in space. A body's height in a picture falls with its distance."""
    points: Array = np.stack([feet[0], feet[1], np.ones_like(feet[0])], axis=-1)
    points /= feet[2][..., None]
    return points


def solve(squares: Array, products: Array) -> Array:
    """Solves stacked normal equations."""
    ridge = _RIDGE * np.einsum("...ii->...", squares)[..., None, None] + 1e-12
    return np.linalg.solve(squares + ridge * np.eye(squares.shape[-1]), products)


def fit(first: Array, second: Array) -> Array:
    """Fits the mapping between feet. Their heights steady it where the feet alone leave it open."""
    seen = rays(first) * second[2][:, None]  # Mapped, these have a third coordinate near 1.
    rows = np.zeros((3, len(seen), 9))
    for axis in (0, 1):
        weighted = seen / second[3 + axis][:, None]
        rows[axis, :, 3 * axis : 3 * axis + 3] = weighted
        rows[axis, :, 6:] = -second[axis][:, None] * weighted
    rows[2, :, 6:] = seen / HEIGHT_ERROR
    stacked = rows.reshape(-1, 9)
    squares = stacked.T @ stacked + _RIDGE * np.eye(9)
    return np.linalg.solve(squares, rows[2].sum(axis=0) / HEIGHT_ERROR).reshape(3, 3)
