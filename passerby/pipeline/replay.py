"""The pipeline of recorded video, in which nothing is left to timing."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from passerby.messages.looks import Batch
from passerby.messages.reports import CameraStats, CameraUpdate, Feedback
from passerby.messages.status import Health
from passerby.pipeline.camera import CameraPipeline
from passerby.pipeline.dispatcher import Call, Dispatcher
from passerby.pipeline.look_planner import LookPlanner
from passerby.video.frames import Frame
from passerby.video.recording import Recording
from passerby.video.ring import PacketRing

BATCH_FRAMES = 8


class _Asked(NamedTuple):
    batch: Batch
    frames: list[Frame]
    """The frames that the feedback on the batch will be about."""


class ReplayPipeline(CameraPipeline):
    """A batch goes to fusion once the next has been asked about, so the pools need not wait.

    Batch n is thus steered by the feedback on batch n − 2. Its doubts are asked about at once, in
    a batch with no frames, so that its records can wait for the verdicts.
    """

    def __init__(
        self, frames: Iterable[Frame], pools: Dispatcher, ring: PacketRing | None = None
    ) -> None:
        super().__init__(LookPlanner(), pools, ring)
        self._recording = frames if isinstance(frames, Recording) else None
        self._unread: Iterator[Frame] = iter(frames)
        self._asked: deque[_Asked] = deque()
        self._shown: list[Frame] = []
        self._count = 0
        self._has_ended = False

    @property
    def awaited(self) -> Sequence[Call]:
        return list(self._pools.in_flight)

    def hear(self, feedback: Feedback, now_s: float) -> None:
        self._cut(feedback.cuts, self._shown, now_s)
        self._planner.steer(feedback.steering, self._shown)
        if self._recording and self._shown:
            pts_s = self._shown[-1].pts_s
            self._recording.sleeper.policy.hear(pts_s, self._planner.attention.activity(pts_s))
        if self._planner.has_doubts:
            self._asked.appendleft(_Asked(self._ask([], now_s), self._shown))

    def _advance(self, now_s: float) -> CameraUpdate | None:
        routes = self.assignment.routes.values()
        if self.assignment.stop or not routes:
            return None
        while len(self._asked) < 2 and not self._has_ended and not self._is_doubt_next():
            if frames := list(islice(self._unread, BATCH_FRAMES)):
                self._asked.append(_Asked(self._ask(frames, now_s), frames))
            self._has_ended = not frames
        replies = {reply.question: reply for reply in self._pools.replies}
        if not self._asked or not replies.keys() >= set(self._asked[0].batch.questions):
            return None
        batch, self._shown = self._asked.popleft()
        self._count += len(batch.stamps)
        update = self._update(batch, [replies.pop(question) for question in batch.questions])
        self._pools.replies = list(replies.values())
        return update

    def _is_doubt_next(self) -> bool:
        return bool(self._asked) and not self._asked[0].batch.stamps

    def _ask(self, frames: list[Frame], now_s: float) -> Batch:
        batch, looks = self._planner.prepare(frames, lambda _: math.inf)
        for look in looks:
            self._pools.send(look, now_s)
        return batch

    def _is_over(self) -> bool:
        return self.assignment.stop or (self._has_ended and not self._asked)

    def _stats(self) -> CameraStats:
        health, recording = Health("live"), self._recording
        if self._closing:
            health = Health("ended", (recording and recording.warning) or "")
        damaged, decoder = (recording.damaged, recording.decoder) if recording else (0, "")
        return CameraStats(health, self._count, damaged=damaged, decoder=decoder)
