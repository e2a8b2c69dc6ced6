"""The join by frame timestamp. It knows neither Ray nor the clock."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from passerby.messages.looks import FrameInfo, View


@dataclass
class JoinedFrame:
    stamp: FrameInfo
    asked: frozenset[str]
    deadline_s: float
    views: dict[str, View] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(sorted(self.asked - self.views.keys()))

    @property
    def complete(self) -> bool:
        return self.asked <= self.views.keys() | self.failed


class FrameJoin:
    """Collects each pool's answer for a frame and releases frames in timestamp order."""

    def __init__(self) -> None:
        self._waiting: dict[float, JoinedFrame] = {}
        self._newest_s = -float("inf")
        self.late = 0

    def expect(self, stamp: FrameInfo, pools: Iterable[str], deadline_s: float) -> None:
        """Announces a frame. One that is not newer than all before it is a repeat."""
        if stamp.pts_s > self._newest_s:
            self._newest_s = stamp.pts_s
            self._waiting[stamp.pts_s] = JoinedFrame(stamp, frozenset(pools), deadline_s)

    def add(self, pool: str, view: View) -> None:
        frame = self._waiting.get(view.pts_s)
        if frame is None:
            self.late += 1
        elif pool in frame.asked:
            frame.views.setdefault(pool, view)

    def fail(self, pool: str, pts_s: float) -> None:
        """Stops waiting for an answer that will not come."""
        if frame := self._waiting.get(pts_s):
            frame.failed.add(pool)

    @property
    def oldest(self) -> JoinedFrame | None:
        """The frame that all the others wait behind."""
        return next(iter(self._waiting.values()), None)

    def release(self, now_s: float) -> list[JoinedFrame]:
        released = []
        for frame in self._waiting.values():
            if not frame.complete and now_s < frame.deadline_s:
                break
            released.append(frame)
        for frame in released:
            del self._waiting[frame.stamp.pts_s]
        return released
