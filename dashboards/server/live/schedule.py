"""When each packet of a stream is to be played. Knows no clock: times are passed in."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from passerby.messages.packets import Packet

MAX_SLIP_S = 0.5
"""Further from its arrival than this, a pts is taken to have jumped."""
DRIFT_GAIN = 0.02
"""The share of each frame's slip that is made up: follows a camera's clock but not its jitter."""
SKEW_BATCHES = 30
MAX_EXTRA_DELAY_S = 3.0
"""How much longer than planned the video may wait for an overloaded site's records."""
MAX_BYTES = 32 << 20


class Cue(NamedTuple):
    due_s: float
    packet: Packet


class Schedule:
    """The packets that are yet to be played, after the GOP that a late joiner needs."""

    def __init__(self) -> None:
        self._cues: list[Cue] = []
        # The camera may be on another machine. The least age that its newest packets have on
        # reaching the hub turns its clock into the hub's.
        self._ages_s: deque[float] = deque(maxlen=SKEW_BATCHES)
        self._offset_s = math.inf

    def restarts(self, packets: Sequence[Packet]) -> bool:
        """Whether these come from a new feed, whose pts repeat or start again from zero."""
        return bool(self._cues) and packets[0].pts_s <= self._cues[-1].packet.pts_s

    def clear(self) -> None:
        self._cues = []

    def add(
        self, packets: Sequence[Packet], delay_s: float, now_s: float, lag_s: float = -math.inf
    ) -> list[Cue]:
        """Schedules packets `delay_s` after their arrival, spaced as their pts are.

        They wait longer if the records' `lag_s` (see `RecentRecords`) calls for it.
        """
        self._ages_s.append(now_s - packets[-1].time_s)
        planned_s = min(self._ages_s) + delay_s
        shift_s = min(max(planned_s, lag_s), planned_s + MAX_EXTRA_DELAY_S)
        added: list[Cue] = []
        for packet in packets:
            if packet.key or added or self._cues:
                slip_s = packet.time_s + shift_s - packet.pts_s - self._offset_s
                if abs(slip_s) > MAX_SLIP_S:
                    self._offset_s = packet.time_s + shift_s - packet.pts_s
                else:
                    self._offset_s += DRIFT_GAIN * slip_s
                added.append(Cue(packet.pts_s + self._offset_s, packet))
        self._cues += added
        self._cues = self.from_keyframe(now_s)
        if sum(len(cue.packet.data) for cue in self._cues) > MAX_BYTES:
            self.clear()  # joiners wait for the next keyframe
        return added

    def from_keyframe(self, now_s: float) -> list[Cue]:
        """Returns everything from the last keyframe that is due, or else from the first one."""
        due = [i for i, cue in enumerate(self._cues) if cue.packet.key and cue.due_s <= now_s]
        return self._cues[max(due, default=0) :]
