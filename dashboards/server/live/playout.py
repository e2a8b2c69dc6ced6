"""One camera's frames on their way to one page."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from dashboards.server.live.schedule import Cue
from passerby.messages.packets import Packet

CLOCK_RATE = 90_000
"""Stamps per second, as in RTP."""
# A cached GOP is played fast, but not in one burst, which overflows the browser's socket.
MIN_GAP_S = 0.003
MAX_BYTES_PER_S = 8e6
MAX_LATE_S = 2.0
"""A viewer further behind than this skips to a keyframe."""
MAX_CATCH_UP_S = 5.0
"""The longest that pacing may hold a frame back. It bounds the queue at any bitrate."""


class Stamped(NamedTuple):
    due_s: float
    stamp: int
    """Names the frame to the page. It rises with the hub's clock, whatever the pts do."""
    cue: Cue

    @property
    def packet(self) -> Packet:
        return self.cue.packet


class Playout:
    """A paced queue, bounded in time. It outlives changes of stream, as its RTP track does."""

    def __init__(self) -> None:
        self.skipped = 0
        self._queue: deque[Stamped] = deque()
        self._changed = asyncio.Event()
        self._free_at_s = self._sent_at_s = 0.0
        self._needs_key = True
        self._fresh = True

    def clear(self) -> None:
        """Drops what is queued. The next keyframe will be shown at once, due or not."""
        self._queue.clear()
        self._free_at_s = self._sent_at_s + MIN_GAP_S
        self._needs_key = self._fresh = True

    def add(self, cues: Sequence[Cue], now_s: float) -> list[Stamped]:
        if self._queue and self._queue[0].due_s < now_s - MAX_LATE_S:
            self._skip(now_s)
        added = []
        for cue in cues:
            due_s, packet = cue
            crowded = self._free_at_s > max(due_s, now_s) + MAX_CATCH_UP_S
            if crowded or (self._needs_key and not packet.key):
                self._needs_key = True
                self.skipped += 1
                continue
            due_s = max(now_s if self._fresh else due_s, self._free_at_s, now_s)
            self._needs_key = self._fresh = False
            self._free_at_s = due_s + max(MIN_GAP_S, len(packet.data) / MAX_BYTES_PER_S)
            added.append(Stamped(due_s, round(due_s * CLOCK_RATE) % 2**32, cue))
        self._queue += added
        self._changed.set()
        return added

    async def next(self) -> Stamped:
        """Waits until a frame is due."""
        while True:
            if not self._queue:
                self._changed.clear()
                await self._changed.wait()
            elif (wait_s := self._queue[0].due_s - time.monotonic()) > 0.001:
                await asyncio.sleep(min(wait_s, 0.25))  # the queue may be replaced meanwhile
            else:
                self._sent_at_s = self._queue[0].due_s
                return self._queue.popleft()

    def _skip(self, now_s: float) -> None:
        queue = self._queue
        while queue and not (queue[0].packet.key and queue[0].due_s >= now_s - MAX_LATE_S):
            queue.popleft()
            self.skipped += 1
        self._needs_key = not queue
