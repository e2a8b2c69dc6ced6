"""Fusion's side of a camera's updates: each goes through the fuser and on to the reporter."""

import math

from passerby.messages.looks import Answer, Question
from passerby.messages.reports import CameraUpdate, Feedback, Reply, Usage
from passerby.messages.wire import unpack
from passerby.pipeline.fuser import Fuser
from passerby.pipeline.reporter import Reporter
from passerby.tracking.doubt import TIMEOUT_S


class FusionPipeline:
    def __init__(self, fuser: Fuser, reporter: Reporter, *, replay: bool) -> None:
        self._fuser, self._reporter, self._replay = fuser, reporter, replay
        self._asked_s: dict[Question, float] = {}

    def take(self, update: CameraUpdate, now_s: float) -> Feedback:
        fuser, reporter = self._fuser, self._reporter
        fuser.expect(update.batch, now_s - update.held_s)
        self._asked_s |= dict.fromkeys(update.batch.questions, now_s - update.held_s)
        for reply in update.replies:
            self._settle(reply)
        for question, asked_s in list(self._asked_s.items()):
            if now_s - asked_s > max(TIMEOUT_S, fuser.topology.latency_s):
                self._settle(Reply(question))
        reporter.add(fuser.release(now_s))
        reporter.keep(update.media)
        oldest = fuser.join.oldest
        waiting_pts_s = oldest.stamp.pts_s if oldest else math.inf
        for question in self._asked_s:
            if question.frames and question.frames[-1] < waiting_pts_s:
                reporter.usage[question.pool] += Usage(unanswered=1)
        if update.closing and not oldest:
            reporter.close()
        elif not (update.batch.stamps or oldest or self._replay):
            reporter.idle()
        due_in_s = oldest.deadline_s - now_s if oldest else math.inf
        return Feedback(fuser.steering(), reporter.take_cuts(), waiting_pts_s, due_in_s)

    def _settle(self, reply: Reply) -> None:
        question, join = reply.question, self._fuser.join
        if self._asked_s.pop(question, None) is None:  # it has been given up
            return
        answer: Answer | None = unpack(reply.answer) if reply.answer else None
        late = join.late
        self._fuser.add(question, answer)
        service_s = answer.service_s if answer else 0.0
        # Nothing waits on a doubt, so when its answer came is not known.
        taken_s = reply.taken_s if question.frames and answer else 0.0
        self._reporter.usage[question.pool] += (
            Usage(refused=1)
            if reply.refused
            else Usage(
                looks=1,
                frames=len(question.frames),
                service_s=service_s,
                waited_s=max(0.0, taken_s - service_s),
                late=join.late > late,
                failed=answer is None,
            )
        )
