"""What a camera actor does, with no Ray and no clock: frames in, and updates for fusion out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from passerby.media.cutter import Cutter
from passerby.messages.assignment import Assignment
from passerby.messages.events import Cut, Media
from passerby.messages.looks import NO_FRAMES, Batch, Outlines
from passerby.messages.reports import CameraStats, CameraUpdate, Feedback, Reply
from passerby.pipeline.dispatcher import Call, Dispatcher
from passerby.pipeline.look_planner import LookPlanner
from passerby.video.frames import Frame
from passerby.video.ring import PacketRing


class CameraPipeline(ABC):
    """Call `step` at `wake_s`, or sooner if an awaited call ends or the assignment changes.

    Each update that it returns goes to fusion, whose feedback must be heard before the next step.
    """

    def __init__(self, planner: LookPlanner, pools: Dispatcher, ring: PacketRing | None) -> None:
        """With no ring of packets, no snapshot or clip is made."""
        self.assignment = Assignment({}, 1.0)
        self.wake_s = math.inf
        self._planner, self._pools = planner, pools
        self._cutter = None if ring is None else Cutter(ring)
        self._media: list[Media] = []
        self._closing = False

    def mask(self, outlines: Outlines) -> None:
        """Takes the masks for the first looks. Edited ones come in fusion's feedback."""
        self._planner.attention.mask(outlines)

    def assign(self, assignment: Assignment, now_s: float) -> None:
        if assignment.stop:  # The last frames still need their pools.
            assignment = replace(self.assignment, stop=True)
        if assignment.cuts != self.assignment.cuts:
            self._cut(assignment.cuts, (), now_s)
        self.assignment, self._planner.routes = assignment, assignment.routes
        self._pools.follow(assignment.routes)

    def step(self, now_s: float) -> CameraUpdate | None:
        """The last two updates close the open visits, and then carry their clips."""
        if self._closing:
            self._media += self._cutter.close() if self._cutter else ()
            return replace(self._update(NO_FRAMES), closing=True, last=True)
        self._pools.collect(now_s, self.assignment.latency_s)
        self.wake_s = math.inf
        if update := self._advance(now_s):
            return update
        self._closing = self._is_over()
        return replace(self._update(NO_FRAMES), closing=True) if self._closing else None

    @property
    @abstractmethod
    def awaited(self) -> Sequence[Call]: ...

    @abstractmethod
    def hear(self, feedback: Feedback, now_s: float) -> None: ...

    @abstractmethod
    def _advance(self, now_s: float) -> CameraUpdate | None: ...

    @abstractmethod
    def _is_over(self) -> bool: ...

    @abstractmethod
    def _stats(self) -> CameraStats: ...

    def _shown_size(self) -> tuple[int, int] | None:
        """Returns the size of the main picture, where the frames may be of a substream."""
        return None

    def _update(self, batch: Batch, replies: Sequence[Reply] = ()) -> CameraUpdate:
        media, self._media = tuple(self._media), []
        stats = replace(self._stats(), uncut=self._cutter.failed if self._cutter else 0)
        return CameraUpdate(batch, tuple(replies), stats, media, self.assignment.version)

    def _cut(self, cuts: Sequence[Cut], frames: Sequence[Frame], now_s: float) -> None:
        if self._cutter:
            self._cutter.shape = self._shown_size()
            self._media += self._cutter.cut(cuts, frames, now_s)
