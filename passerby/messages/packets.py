"""Compressed video, as the camera sent it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Format:
    """What is needed to decode, play or store a stream's packets."""

    codec: str
    """FFmpeg's name: h264, hevc, mjpeg."""
    extradata: bytes
    width: int
    height: int
    """As coded, before `rotation` and `pixel_aspect`."""
    rotation: int = 0
    """Degrees counter-clockwise: 0, 90, 180 or 270."""
    pixel_aspect: float = 1.0
    playable: bool = False
    """Whether a browser takes it untouched over WebRTC."""
    reorders: bool = False
    """Whether it has B-frames, which are sent after a frame that is shown later."""
    pixel_format: str = ""
    tag: str = ""
    bits: int = 0
    """This and the two above matter only to codecs with no header of their own, such as raw."""
    added_rotation: int = 0
    """The part of `rotation` that the camera's `rotate` asks for, and the stream does not state."""

    @property
    def size(self) -> tuple[int, int]:
        """The width and height that a player shows."""
        return shown_size(self.width, self.height, self.rotation, self.pixel_aspect)

    def turned(self, clockwise: int) -> Self:
        """Returns the format of the same packets, shown turned by that many degrees."""
        if not clockwise:
            return self
        rotation, added = (self.rotation - clockwise) % 360, -clockwise % 360
        return replace(self, rotation=rotation, added_rotation=added, playable=False)

    def rotation_of(self, own: int) -> int:
        """Returns the rotation of a frame that states its own, as a photograph may."""
        is_stated = self.rotation != self.added_rotation
        return self.rotation if is_stated else (own + self.added_rotation) % 360


@dataclass(frozen=True)
class Packet:
    data: bytes
    """H.264 and H.265 are in Annex B form, with the parameter sets in every keyframe."""
    pts_s: float
    """Its time, on the same timeline as the frames."""
    dts_s: float
    time_s: float
    """Unix time of arrival."""
    key: bool
    format: Format
    index: int = 0
    """Counts the source's packets from 0. It is -1 for a lead-in that players do not show."""


@dataclass(frozen=True)
class Packets:
    """What a camera sends the hub for its viewers."""

    camera: str
    streams: Mapping[str, Sequence[Packet]]


def shown_size(width: int, height: int, rotation: int, pixel_aspect: float) -> tuple[int, int]:
    wide = max(1, round(width * pixel_aspect))
    return (height, wide) if rotation % 180 else (wide, height)
