"""Pictures that convert only the part that is asked for."""

from functools import cache, cached_property

import av
import cv2
import numpy as np

from passerby.detections import Floats, Image, Region
from passerby.messages.packets import shown_size

_PLANAR = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 440, 444, 411)}
_BT709, _FULL_RANGE = 1, 2  # FFmpeg's AVCOL_SPC_BT709 and AVCOL_RANGE_JPEG
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_MAX_LINEAR_REDUCTION = 3
"""Beyond this, linear scaling skips so many pixels that a distant person breaks up."""


class StillPicture:
    """A BGR array as a picture."""

    def __init__(self, image: Image) -> None:
        self._image = image
        self.height: int = image.shape[0]
        self.width: int = image.shape[1]

    def bgr(self, region: Region | None = None, size: tuple[int, int] | None = None) -> Image:
        x, y, width, height = region or (0, 0, self.width, self.height)
        part = self._image[y : y + height, x : x + width]
        return _scale(part, size or (width, height))

    def grey(self, size: tuple[int, int]) -> Image:
        return cv2.cvtColor(cv2.resize(self._image, size), cv2.COLOR_BGR2GRAY)


class VideoPicture:
    """A decoded frame. Its planes are cropped and scaled before any colour is converted."""

    def __init__(self, frame: av.VideoFrame, rotation: int = 0, pixel_aspect: float = 1) -> None:
        self._frame = frame
        self._rotation = rotation
        self.width, self.height = shown_size(frame.width, frame.height, rotation, pixel_aspect)

    def bgr(self, region: Region | None = None, size: tuple[int, int] | None = None) -> Image:
        region = region or (0, 0, self.width, self.height)
        edges = self._edges(region)
        coded_size = self._unturned(size or region[2:])
        parts = [_scale(_cut(plane, edges), coded_size) for plane in self._planes]
        if len(parts) == 1:
            return self._upright(parts[0])
        frame = self._frame
        full_range = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")
        matrix = _yuv_to_bgr(frame.colorspace == _BT709, full_range)
        return self._upright(cv2.transform(cv2.merge(parts), matrix))

    def grey(self, size: tuple[int, int]) -> Image:
        small = cv2.resize(self._planes[0], self._unturned(size))
        return self._upright(small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))

    @cached_property
    def _planes(self) -> list[Image]:
        """Views of Y, U and V; or, for the rarer layouts, one BGR image."""
        frame = self._frame
        if frame.format.name in _PLANAR:
            return [np.from_dlpack(plane) for plane in frame.planes]
        if frame.format.name == "nv12":
            luma, chroma = (np.from_dlpack(plane) for plane in frame.planes)
            return [luma, chroma[..., 0], chroma[..., 1]]
        return [frame.to_ndarray(format="bgr24", threads=1)]

    def _edges(self, region: Region) -> tuple[float, float, float, float]:
        """Returns a region's left, top, right and bottom, as fractions of the frame as coded."""
        x, y, width, height = region
        left, right = x / self.width, (x + width) / self.width
        top, bottom = y / self.height, (y + height) / self.height
        for _ in range(self._rotation // 90):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        return left, top, right, bottom

    def _unturned(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self._rotation % 180 else size

    def _upright(self, image: Image) -> Image:
        return cv2.rotate(image, _TURNS[self._rotation]) if self._rotation else image


def _cut(plane: Image, edges: tuple[float, float, float, float]) -> Image:
    height, width = plane.shape[:2]
    left, top = min(round(edges[0] * width), width - 1), min(round(edges[1] * height), height - 1)
    right, bottom = round(edges[2] * width), round(edges[3] * height)
    return plane[top : max(bottom, top + 1), left : max(right, left + 1)]


def _scale(image: Image, size: tuple[int, int]) -> Image:
    """Always a new array, which the caller may draw on."""
    while min(image.shape[1] / size[0], image.shape[0] / size[1]) > _MAX_LINEAR_REDUCTION:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)


@cache
def _yuv_to_bgr(bt709: bool, full_range: bool) -> Floats:
    """Returns the 3 × 4 affine map of ITU-R BT.601 or BT.709."""
    red, blue = (0.2126, 0.0722) if bt709 else (0.299, 0.114)
    green = 1 - red - blue
    from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array(
        [[1, from_u, 0], [1, -from_u * blue / green, -from_v * red / green], [1, 0, from_v]]
    )
    if not full_range:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    black = (0 if full_range else 16, 128, 128)
    return np.column_stack([matrix, -matrix @ black]).astype(np.float32)
