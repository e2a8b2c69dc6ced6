"""The seven features of a blob: Fernández-Carbajales, García and Martínez (2008), section 3."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from passerby.detections import Image, Region

_SMALLEST_PX = 16  # a blob's longer side; below it there is no shape to judge
_SMALLEST_AREA_PX = 60

_MOST_ITERATIONS = 100
_ELLIPSE_POINTS = 100
# The paper leaves these open. With them, people in photographs come near its means.
_LAST_SCALE = 0.4  # of the ellipse, at the last iteration
_POLYGON_TOLERANCE = 0.015  # of the blob's longer side
_HEAD_ANGLE = math.radians(8)  # from the major axis, seen from the centre

_STAIRCASE_PX = 0.9  # the steps of a slanted edge are not vertices
_UPRIGHT = math.radians(45)
_HEAD_BAND = 0.1  # of the blob's height
_WIDEST_HEAD = 0.25  # of the blob's height; a bare head is about half that

_CIRCLE = np.exp(2j * np.pi * np.arange(_ELLIPSE_POINTS) / _ELLIPSE_POINTS)
_RINGS = np.outer(np.linspace(1, _LAST_SCALE, _MOST_ITERATIONS), _CIRCLE)
_CIRCLES = np.dstack([_RINGS.real, _RINGS.imag]).astype(np.float32)


@dataclass(frozen=True)
class Blob:
    region: Region
    contour: Image
    """Its outline, relative to the region."""

    def filled(self) -> Image:
        mask = np.zeros((self.region[3], self.region[2]), np.uint8)
        return cv2.drawContours(mask, [self.contour], 0, 1, cv2.FILLED)


class Features(NamedTuple):
    aspect: float
    """w/h."""
    iterations: float
    """i/iMAX."""
    outside: float
    """p."""
    ellipse_aspect: float
    """r."""
    vertices: float
    """n."""
    convexity: float
    """c."""
    head: float
    """t; infinite for a blob with no head."""


def find_blobs(mask: Image) -> list[Blob]:
    """Returns the connected parts of a mask that are large enough to judge."""
    contours, _ = cv2.findContours(
        (mask > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    blobs = []
    for contour in contours:
        x, y, width, height = cv2.boundingRect(contour)
        if max(width, height) >= _SMALLEST_PX and cv2.contourArea(contour) >= _SMALLEST_AREA_PX:
            blobs.append(Blob((x, y, width, height), contour - np.array([x, y], np.int32)))
    return blobs


def measure(blob: Blob) -> Features:
    _, _, width, height = blob.region
    mask, ellipse = blob.filled(), _Ellipse.of(blob)
    return Features(width / height, *_fitted_ellipse(mask, ellipse), *_ghost(blob, mask, ellipse))


class _Ellipse(NamedTuple):
    """The ellipse with a blob's centre and second moments."""

    x: float
    y: float
    major: float
    minor: float
    lean: float
    """The angle of the major axis, in radians clockwise from upright."""

    @classmethod
    def of(cls, blob: Blob) -> "_Ellipse":
        m = cv2.moments(blob.contour)
        xx, xy, yy = m["mu20"] / m["m00"], m["mu11"] / m["m00"], m["mu02"] / m["m00"]
        mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
        major, minor = (2 * math.sqrt(max(mean + s, 1e-6)) for s in (spread, -spread))
        lean = math.atan2(-2 * xy, yy - xx) / 2
        return cls(m["m10"] / m["m00"], m["m01"] / m["m00"], major, minor, lean)


def _fitted_ellipse(mask: Image, ellipse: _Ellipse) -> tuple[float, float, float]:
    """Shrinks the ellipse until it lies inside the blob, trying every iteration at once."""
    x, y, major, minor, lean = ellipse
    cos, sin = math.cos(lean), math.sin(lean)
    placing = np.array([[minor * cos, -major * sin, x], [minor * sin, major * cos, y]])
    across, down = cv2.split(cv2.transform(_CIRCLES, placing))
    inside = cv2.remap(mask, across, down, cv2.INTER_NEAREST)
    outside = _ELLIPSE_POINTS - inside.sum(axis=1, dtype=np.uint8)
    fitting = np.flatnonzero(outside == 0)
    last = int(fitting[0]) if len(fitting) else _MOST_ITERATIONS - 1
    aspect = minor / major if abs(lean) <= _UPRIGHT else major / minor
    return (last + 1) / _MOST_ITERATIONS, int(outside[last]) / _ELLIPSE_POINTS, aspect


def _ghost(blob: Blob, mask: Image, ellipse: _Ellipse) -> tuple[float, float, float]:
    """Measures the polygon of the convex and concave hulls: vertices, balance and head."""
    tolerance = max(_POLYGON_TOLERANCE * max(blob.region[2:]), _STAIRCASE_PX)
    corners = cv2.approxPolyDP(blob.contour, tolerance, closed=True).reshape(-1, 2).tolist()
    cos, sin = math.cos(ellipse.lean), math.sin(ellipse.lean)
    convex = head = 0
    for k, (x, y) in enumerate(corners):
        (x0, y0), (x1, y1) = corners[k - 1], corners[(k + 1) % len(corners)]
        if (x - x0) * (y1 - y) < (y - y0) * (x1 - x):
            convex += 1
            dx, dy = x - ellipse.x, y - ellipse.y
            across, up = dx * cos + dy * sin, dx * sin - dy * cos
            head += abs(math.atan2(across, up)) <= _HEAD_ANGLE
    top_width = mask[: max(round(len(mask) * _HEAD_BAND), 1)].sum(axis=1).max()
    if abs(ellipse.lean) > _UPRIGHT or top_width > _WIDEST_HEAD * len(mask):
        head = 0
    concave = len(corners) - convex
    return len(corners), convex / concave if concave else math.inf, 1 / head if head else math.inf
