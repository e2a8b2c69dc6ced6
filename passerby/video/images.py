"""A folder of images as a source."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cv2

from passerby.config.cameras import Camera
from passerby.detections import Image
from passerby.messages.packets import Format, Packet
from passerby.video.decoder import Decoder
from passerby.video.faults import SourceError, explain
from passerby.video.frames import Picture
from passerby.video.size_limit import check_image_size
from passerby.video.timeline import Timeline

_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm"}
_CODECS = {
    b"\xff\xd8": "mjpeg",
    b"\x89P": "png",
    b"BM": "bmp",
    b"RI": "webp",
    b"II": "tiff",
    b"MM": "tiff",
    b"P5": "pgm",
    b"P6": "ppm",
}
"""By the first bytes, since a suffix is often wrong."""
_USUAL_FPS = 25.0
_PAIRS_COMPARED = 7
_SAME_VIEW = 0.2  # the correlation of two pictures' edges
_MAX_IMAGE_BYTES = 256 << 20


class ImageFolder:
    """Plays in the order of the names, with 2 before 10. Without `fps`, all are analysed."""

    ends, paced, truncated = True, False, False

    def __init__(self, source: str, camera: Camera) -> None:
        try:
            found = [path for path in Path(source).iterdir() if _is_image(path)]
        except OSError as error:
            raise explain(source, error) from None
        if not found:
            raise SourceError(source, "the folder has no images. Name a video file in it instead")
        self._source, self._rotate = source, camera.rotate
        self._paths = sorted(found, key=_natural_order)
        self._rate = camera.fps or min(camera.detect_fps, _USUAL_FPS)
        self.fps: float | None = self._rate
        self.frames: int | None = len(found)
        self.damaged = 0

    def packets(self, timeline: Timeline) -> Iterator[Packet]:
        timeline.restart(1 / self._rate)
        format = None
        for index, path in enumerate(self._paths):
            pts_s, dts_s = timeline.place(None, key=True)
            data = _read(path)
            codec = _CODECS.get(data[:2])
            if codec and (format is None or codec != format.codec):
                format = image_format(data, self._rotate)
            if codec and format:
                yield Packet(data, pts_s, dts_s, 0.0, True, format, index)
            else:
                self.damaged += 1
        if self.damaged == len(self._paths):
            check_image_size(str(self._paths[0]), _read(self._paths[0]))
            raise SourceError(self._source, "none of its images can be read. Check that they open")

    def is_album(self) -> bool:
        """Whether these are unrelated photographs, and not one camera's sequence."""
        pairs = list(pairwise(self._paths))
        sample = pairs[:: math.ceil(len(pairs) / _PAIRS_COMPARED) or 1]
        pictures = ((_decode(_read(a)), _decode(_read(b))) for a, b in sample)
        same = [_same_view(a, b) for a, b in pictures if a and b]
        return sum(same) < len(same) / 2

    def close(self) -> None:
        """Nothing stays open between images."""


def image_format(data: bytes, rotate: int) -> Format | None:
    """Returns the format of an image file's bytes, or None if they cannot be decoded."""
    if not (picture := _decode(data)):
        return None
    return Format(_CODECS[data[:2]], b"", picture.width, picture.height).turned(rotate)


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")


def _natural_order(path: Path) -> list[tuple[int, str]]:
    pieces = re.split(r"(\d+)", path.stem.lower())
    return [(int(piece), "") if piece.isdecimal() else (-1, piece) for piece in pieces]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.stat().st_size <= _MAX_IMAGE_BYTES else b""
    except OSError:
        return b""


def _decode(data: bytes) -> Picture | None:
    if not (codec := _CODECS.get(data[:2])):
        return None
    decoder = Decoder()
    frames = decoder.decode(Packet(data, 0, 0, 0, True, Format(codec, b"", 0, 0)))
    return next((frame.picture for frame in frames + decoder.flush()), None)


def _same_view(a: Picture, b: Picture) -> bool:
    if (a.width, a.height) != (b.width, b.height):
        return False
    return bool(cv2.matchTemplate(_edges(a), _edges(b), cv2.TM_CCOEFF_NORMED).item() > _SAME_VIEW)


def _edges(picture: Picture) -> Image:
    """Most photographs are bright above and dark below, so brightness would not part them."""
    small = cv2.resize(picture.grey((256, 192)), (32, 24), interpolation=cv2.INTER_AREA)
    return cv2.Laplacian(small, cv2.CV_32F)
