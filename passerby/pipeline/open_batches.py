"""Decides when a live camera gives fusion an update.

A call costs as much as a mosaic's inference, so a batch waits for its answers and travels with
them. It goes ahead without them only when a frame's deadline comes, or the next batch does.
"""

import math
from collections import deque
from collections.abc import Container, Sequence

from passerby.messages.looks import NO_FRAMES, Batch, Question
from passerby.messages.reports import Feedback
from passerby.video.frames import Frame

MAX_OPEN = 2


class OpenBatches:
    def __init__(self) -> None:
        self.due_s = math.inf
        """The next deadline, at which fusion must hear even if no answer has come."""
        self._held: tuple[Batch, float] | None = None
        self._open: deque[tuple[Batch, Sequence[Frame]]] = deque()
        """The batches whose records are not all made."""

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    @property
    def is_open(self) -> bool:
        return bool(self._open)

    @property
    def is_full(self) -> bool:
        return len(self._open) >= MAX_OPEN

    @property
    def frames(self) -> list[Frame]:
        """The frames that feedback may be about."""
        return [frame for _, frames in self._open for frame in frames]

    def hold(self, batch: Batch, frames: Sequence[Frame], now_s: float) -> None:
        """Takes a batch whose looks have just gone out. The one before must have been taken."""
        self._held = batch, now_s
        self._open.append((batch, frames))
        self.due_s = min(self.due_s, now_s + min((s.remaining_s for s in batch.stamps), default=0))

    def is_due(self, awaited: Container[Question], now_s: float) -> bool:
        """Whether an update would let fusion make a record."""
        if not self._open:
            return False
        questions = self._open[0][0].questions
        return now_s >= self.due_s or not any(q.frames and q in awaited for q in questions)

    def take(self, now_s: float) -> tuple[Batch, float]:
        """Returns the batch that fusion has yet to see, and for how long it has been held."""
        (batch, since_s), self._held = self._held or (NO_FRAMES, now_s), None
        return batch, now_s - since_s

    def hear(self, feedback: Feedback, now_s: float) -> None:
        self.due_s = now_s + feedback.due_in_s
        while self._open and all(f.pts_s < feedback.waiting_pts_s for f in self._open[0][1]):
            self._open.popleft()
