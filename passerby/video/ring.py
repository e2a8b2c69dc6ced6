"""The last minute of a stream's packets, for analysis, viewers and clips alike."""

import threading
from collections import deque
from itertools import chain, islice, takewhile
from typing import NamedTuple

from passerby.messages.packets import Packet


class _Keyframe(NamedTuple):
    cursor: int
    pts_s: float


class PacketRing:
    """Thread-safe, bounded in bytes and seconds, and always starting at a keyframe."""

    def __init__(self, max_bytes: int = 64 << 20, max_s: float = 60) -> None:
        self._max_bytes, self._max_s = max_bytes, max_s
        self._packets: deque[Packet] = deque()
        self._keyframes: deque[_Keyframe] = deque()
        self._bytes = 0
        self._end = 0
        self._lock = threading.Lock()

    def append(self, packet: Packet) -> None:
        with self._lock:
            if packet.key:
                self._keyframes.append(_Keyframe(self._end, packet.pts_s))
            self._end += 1
            if not self._keyframes:
                return
            self._packets.append(packet)
            self._bytes += len(packet.data)
            while self._bytes > self._max_bytes or self._outlasts(packet.pts_s):
                self._drop_oldest_gop()

    def since(self, cursor: int | None) -> tuple[list[Packet], int]:
        """Returns the packets after a cursor, and the next cursor.

        With None, or a cursor that has fallen out, they start at the latest keyframe.
        """
        with self._lock:
            if not self._keyframes:
                return [], cursor or 0
            if cursor is None or not self._keyframes[0].cursor <= cursor <= self._end:
                cursor = self._keyframes[-1].cursor
            return self._from(cursor), self._end

    def between(self, start_s: float, end_s: float) -> list[Packet]:
        """Returns what is needed to show a span of pts, from the keyframe at or before its
        start."""
        with self._lock:
            if not self._keyframes:
                return []
            earlier = (key for key in reversed(self._keyframes) if key.pts_s <= start_s)
            packets = self._from(next(chain(earlier, self._keyframes)).cursor)
        needed = list(takewhile(lambda packet: packet.dts_s <= end_s, packets))
        while needed and needed[-1].pts_s > end_s:
            needed.pop()
        return needed

    def _from(self, cursor: int) -> list[Packet]:
        return list(islice(reversed(self._packets), self._end - cursor))[::-1]

    def _outlasts(self, now_s: float) -> bool:
        """Whether the ring is long enough without its oldest GOP."""
        return len(self._keyframes) > 1 and now_s - self._keyframes[1].pts_s >= self._max_s

    def _drop_oldest_gop(self) -> None:
        start = self._keyframes.popleft().cursor
        end = self._keyframes[0].cursor if self._keyframes else self._end
        for _ in range(end - start):
            self._bytes -= len(self._packets.popleft().data)
