"""Gathers the looks that reach a replica while it is busy, so that it answers them together."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import structlog

from passerby.messages.looks import Answer, Look

log = structlog.get_logger()


@dataclass
class _Call:
    look: Look
    answer: Answer | None = None


class LookQueue:
    """Each caller is a thread, and their number bounds the queue. No look waits for company."""

    def __init__(self, answer_all: Callable[[Sequence[Look]], list[Answer]]) -> None:
        self.turn = threading.Lock()
        """Whoever uses the model holds this."""
        self._answer_all = answer_all
        self._waiting: deque[_Call] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def answer(self, look: Look) -> Answer:
        call = _Call(look)
        self._waiting.append(call)
        with self.turn:
            if call.answer is None:
                self._answer_together([self._waiting.popleft() for _ in range(len(self))])
            return call.answer or self._answer_all([look])[0]

    def _answer_together(self, calls: list[_Call]) -> None:
        """After a failure each caller tries alone, so that one camera's look fails no other."""
        if len(calls) < 2:
            return
        try:
            answers = self._answer_all([call.look for call in calls])
        except Exception as error:  # ONNX Runtime's errors share no base class
            log.warning("looks failed together, and are tried singly", error=error)
        else:
            for call, answer in zip(calls, answers, strict=True):
                call.answer = answer
