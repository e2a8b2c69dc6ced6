"""Chooses the frames that `detect_fps` asks for, and decodes no more than they need."""

import math
from copy import copy

from passerby.messages.packets import Packet
from passerby.video import annexb
from passerby.video.decoder import Decoder
from passerby.video.frames import Frame, Picture

_ROUNDING_S = 0.002
"""Some containers keep timestamps only to the millisecond."""
_CATCH_UP = 0.9
"""The share of a period by which a late frame brings the next one forward."""


class Selector:
    """Picks frames evenly by their pts: five of every seven for 5 a second out of 7."""

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._due_s = self._last_s = -math.inf

    def is_due(self, pts_s: float) -> bool:
        return pts_s > self._last_s and pts_s >= self._due_s - _ROUNDING_S

    def selects(self, pts_s: float) -> bool:
        if not self.is_due(pts_s):
            return False
        earliest_s = pts_s if self._last_s == -math.inf else pts_s - _CATCH_UP * self._period_s
        self._due_s = max(self._due_s, earliest_s) + self._period_s
        self._last_s = pts_s
        return True


class Sampler:
    """Packets in, selected frames out. Decoding is most of what a quiet camera costs."""

    def __init__(self, fps: float, hardware: str = "none") -> None:
        self.decoder = Decoder(hardware)
        self.keyframe: Frame | None = None
        """The latest keyframe decoded, selected or not."""
        self._selector = Selector(fps)
        self._waiting: list[Packet] = []
        self._key_pts_s = math.nan

    def feed(self, packet: Packet) -> list[Frame]:
        """Packets wait until a selected frame needs them, so a GOP's tail is never decoded."""
        if packet.key and self._waiting and annexb.starts_afresh(packet.format.codec, packet.data):
            self._waiting.clear()
        self._waiting.append(packet)
        if not packet.format.reorders and not self._selector.is_due(packet.pts_s):
            return []
        packets, self._waiting = self._waiting, []
        return [frame for packet in packets for frame in self._decode(packet)]

    def skip(self, packets: list[Packet]) -> int:
        """Passes over packets, up to a keyframe. Returns how many selected frames that cost."""
        times_s = sorted(packet.pts_s for packet in packets)
        return len(self.flush()) + sum(map(self._selector.selects, times_s))

    def pass_over(self, packets: list[Packet], picture: Picture) -> list[Frame]:
        """Returns the frames that those packets would give, with that picture and no decoding."""
        indices = sorted(packet.index for packet in packets)
        shown = zip(indices, sorted(packets, key=lambda packet: packet.pts_s), strict=True)
        return self._selected([Frame(n, each.pts_s, each.time_s, picture) for n, each in shown])

    def flush(self) -> list[Frame]:
        self._waiting.clear()
        return self._select(self.decoder.flush())

    def _decode(self, packet: Packet) -> list[Frame]:
        if packet.key:
            self._key_pts_s = packet.pts_s
        wanted = not packet.format.reorders or self._will_select(packet.pts_s)
        return self._select(self.decoder.decode(packet, wanted))

    def _will_select(self, pts_s: float) -> bool:
        """Plays the selection forward over the frames that the decoder is holding back."""
        selector = copy(self._selector)
        for earlier_s in self.decoder.held_pts_s:
            if earlier_s < pts_s:
                selector.selects(earlier_s)
        return selector.is_due(pts_s)

    def _select(self, frames: list[Frame]) -> list[Frame]:
        for frame in frames:
            if frame.pts_s == self._key_pts_s:
                self.keyframe = frame
        return self._selected(frames)

    def _selected(self, frames: list[Frame]) -> list[Frame]:
        return [frame for frame in frames if self._selector.selects(frame.pts_s)]
