"""Notices movement from the sizes of a stream's packets, without decoding them.

At a variable bit rate an empty scene costs few bytes, and much the same ones in each GOP. Someone
who moves adds to them. Heavy noise or rate control can hide that, so the watch also judges whether
this stream would give a person away.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

from passerby.messages.packets import Packet

# What a walker adds to each frame, as a share of a keyframe, is about this with x264 and x265.
USUAL_SHARE = 0.007  # for someone a sixth of the picture's height
FAR_SHARE = 0.0012  # for a sixteenth, on a busy background
MAX_KEY_BYTES_PER_PIXEL = 0.1  # The rest of a larger keyframe is noise, which says nothing of that.
MAX_QUIET_SHARE = 0.05  # of a keyframe. Rate control could pay for a person out of larger frames.
WINDOW_S, MIN_WINDOW = 0.75, 4  # over which sizes are averaged: the shortest visit, and in frames
# An excess counts at this many times the peak of a usual quiet GOP. At the lesser, which a noisy
# stream needs so as to miss nobody, some alarms are false.
MARGIN, LEAST_MARGIN = 2.5, 1.5
MIN_GOPS, KEPT_GOPS = 3, 8
MAX_GOP_FRAMES = 1000
_PADDING = b"\0\3\x80\xff"  # H.264 and H.265 fill a frame up to a constant bit rate with these.


@dataclass
class _Gop:
    start_s: float
    key_bytes: int
    end_s: float = math.inf
    sizes: list[int] = field(default_factory=list)


class SizeWatch:
    def __init__(self) -> None:
        self.alarm_s = -math.inf
        """The last time at which the sizes were not those of a quiet scene."""
        self.gop_s = 0.0
        self._gop: _Gop | None = None
        self._unjudged: deque[_Gop] = deque(maxlen=KEPT_GOPS)
        self._quiet: deque[_Gop] = deque(maxlen=KEPT_GOPS)
        self._usual: list[float] = []
        """The size of each frame of a quiet GOP."""
        self._excesses: deque[float] = deque()
        self._noise, self._key_bytes, self._pixels = math.inf, 0.0, 0
        self._is_frugal = False
        self._peak = 0.0

    @property
    def has_learnt(self) -> bool:
        return len(self._quiet) >= MIN_GOPS

    @property
    def shows_people(self) -> bool:
        """Whether someone of a usual size would raise the alarm."""
        return self._shows(USUAL_SHARE)

    @property
    def shows_far_people(self) -> bool:
        return self._shows(FAR_SHARE)

    @property
    def rules_out_far_people(self) -> bool:
        """Whether the sizes since `reset_peak` have left no room even for someone far away."""
        return self._peak + self._noise < FAR_SHARE * self._key_bytes

    def reset_peak(self) -> None:
        self._peak = 0.0

    def add(self, packet: Packet) -> None:
        gop = self._gop
        if packet.key:
            if gop:
                gop.end_s, self.gop_s = packet.pts_s, packet.pts_s - gop.start_s
                self._unjudged.append(gop)
            self._gop = _Gop(packet.pts_s, len(packet.data))
            self._pixels = packet.format.width * packet.format.height
        elif gop and len(gop.sizes) < MAX_GOP_FRAMES:
            gop.sizes.append(size := len(packet.data.rstrip(_PADDING)))
            if self._usual:
                self._excesses.append(size - _at(self._usual, len(gop.sizes) - 1))
                self._peak = max(self._peak, excess := _excess(self._excesses))
                if excess > self._threshold:
                    self.alarm_s = packet.pts_s

    def learn(self, since_s: float, until_s: float) -> None:
        """Takes the GOPs within that span as quiet, and forgets those before it."""
        ended = [gop for gop in self._unjudged if gop.end_s <= until_s]
        for _ in ended:
            self._unjudged.popleft()
        if quiet := [gop for gop in ended if gop.start_s >= since_s]:
            self._quiet += quiet
            if self.has_learnt:
                self._fit(list(self._quiet))

    @property
    def _threshold(self) -> float:
        surely_met = max(USUAL_SHARE * self._key_bytes - self._noise, LEAST_MARGIN * self._noise)
        return max(min(MARGIN * self._noise, surely_met), FAR_SHARE * self._key_bytes / 2)

    def _shows(self, share: float) -> bool:
        return self._is_frugal and (LEAST_MARGIN + 1) * self._noise < share * self._key_bytes

    def _fit(self, gops: list[_Gop]) -> None:
        frames = sum(len(gop.sizes) for gop in gops)
        window = max(round(WINDOW_S * frames / sum(g.end_s - g.start_s for g in gops)), MIN_WINDOW)
        gops = [gop for gop in gops if len(gop.sizes) >= window]
        if len(gops) < MIN_GOPS:
            self._is_frugal = False
            return
        # Each half is measured against the other, which it has had no say in.
        halves = gops[::2], gops[1::2]
        usual_of_other = _usual(halves[1]), _usual(halves[0])
        peaks = [_peak(gop, usual_of_other[n % 2], window) for n, gop in enumerate(gops)]
        key_bytes = median(gop.key_bytes for gop in gops)
        self._usual, self._noise = _usual(gops), median(peaks)
        self._key_bytes = min(key_bytes, MAX_KEY_BYTES_PER_PIXEL * self._pixels)
        self._is_frugal = fmean(self._usual) <= MAX_QUIET_SHARE * key_bytes
        self._excesses = deque([*[0.0] * window, *self._excesses], maxlen=window)


def _usual(gops: Sequence[_Gop]) -> list[float]:
    length = max(len(gop.sizes) for gop in gops)
    return [median(gop.sizes[n] for gop in gops if n < len(gop.sizes)) for n in range(length)]


def _at(usual: Sequence[float], position: int) -> float:
    return usual[min(position, len(usual) - 1)]


def _excess(excesses: Sequence[float]) -> float:
    """Returns how far the mean is from zero, either way, with the most extreme frame left out.

    One large frame is the tick of a burnt-in clock, and not a person.
    """
    total = sum(excesses)
    return max(total - max(excesses), min(excesses) - total, 0) / (len(excesses) - 1)


def _peak(gop: _Gop, usual: Sequence[float], window: int) -> float:
    excesses = [size - _at(usual, position) for position, size in enumerate(gop.sizes)]
    return max(_excess(excesses[n : n + window]) for n in range(len(excesses) - window + 1))
