"""Chooses the frames that `detect_fps` asks for, and decodes no more than they need."""

import math

import av

from passerby.video.decoder import Decoder
from passerby.video.frames import Format, Frame, Packet

_ROUNDING_S = 0.002
"""Some containers keep timestamps only to the millisecond."""
_CATCH_UP = 0.9
"""The share of a period by which a late frame brings the next one forward."""


class Selector:
    """Picks frames evenly by their pts: five of every seven for 5 a second out of 7."""

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._due_s: float | None = None
        self._last_s = -math.inf

    def selects(self, pts_s: float) -> bool:
        due_s = pts_s if self._due_s is None else self._due_s
        if pts_s <= self._last_s or pts_s < due_s - _ROUNDING_S:
            return False
        self._due_s = max(due_s, pts_s - _CATCH_UP * self._period_s) + self._period_s
        self._last_s = pts_s
        return True


class Sampler:
    """Packets in, selected frames out."""

    def __init__(self, fps: float, hardware: str = "none") -> None:
        self.decoder = Decoder(hardware)
        self.keyframe: Frame | None = None
        """The latest keyframe decoded, selected or not."""
        self._selector = Selector(fps)
        self._format: Format | None = None
        self._independent = False
        self._key_pts_s = math.nan

    def feed(self, packet: Packet) -> list[Frame]:
        if packet.format is not self._format:
            self._format = packet.format
            self._independent = _frames_are_independent(packet.format)
        if self._independent and not self._selector.selects(packet.pts_s):
            return []
        if packet.key:
            self._key_pts_s = packet.pts_s
        frames = self.decoder.decode(packet)
        for frame in frames:
            if frame.pts_s == self._key_pts_s:
                self.keyframe = frame
        return frames if self._independent else self._select(frames)

    def skip(self, packets: list[Packet]) -> int:
        """Passes over packets, up to a keyframe. Returns how many selected frames that cost."""
        times = [frame.pts_s for frame in self.decoder.flush()] + [p.pts_s for p in packets]
        return sum(self._selector.selects(pts_s) for pts_s in sorted(times))

    def flush(self) -> list[Frame]:
        return self._select(self.decoder.flush())

    def _select(self, frames: list[Frame]) -> list[Frame]:
        return [frame for frame in frames if self._selector.selects(frame.pts_s)]


def _frames_are_independent(format: Format) -> bool:
    return format.codec == "png" or av.Codec(format.codec).intra_only
