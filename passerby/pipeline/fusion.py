"""What a fusion actor does, with no Ray and no clock: updates in, and records and events out."""

import math

from passerby.config.topology import Topology
from passerby.events.watcher import Watcher
from passerby.messages.events import EventChanges
from passerby.messages.looks import Answer, Question
from passerby.messages.mode import Mode
from passerby.messages.reports import CameraUpdate, Feedback, Reply, Usage
from passerby.messages.wire import unpack
from passerby.pipeline.fuser import Fuser
from passerby.pipeline.reporter import Reporter
from passerby.tracking.doubt import TIMEOUT_S


class FusionPipeline:
    def __init__(self, fuser: Fuser, reporter: Reporter, mode: Mode) -> None:
        self._fuser, self._reporter, self._patience = fuser, reporter, mode.patience
        self._watcher = Watcher(fuser.camera, fuser.topology.cameras[fuser.camera], None)
        self._asked_s: dict[Question, float] = {}
        self._recorded_s = math.inf
        self.configure(fuser.topology)

    def configure(self, topology: Topology) -> None:
        """Takes up an edited topology. Tracks and visits carry on."""
        name = self._fuser.camera
        self._fuser.topology = topology
        self._watcher.configure(
            topology.cameras[name], topology.time_zone, topology.min_score(name)
        )

    def take(self, update: CameraUpdate, now_s: float) -> Feedback:
        fuser, reporter = self._fuser, self._reporter
        self._gather(update, now_s)
        records = fuser.release(now_s)
        changes = [self._watcher.update(record) for record in records]
        self._recorded_s = now_s if records else self._recorded_s
        oldest = fuser.join.oldest
        if not oldest:
            changes.append(self._end_visits(update, now_s))
        events = [event for each in changes for event in each.events]
        reporter.add(records, events, update.media)
        reporter.occupancy, reporter.late = self._watcher.occupancy, fuser.join.late
        waiting_pts_s = oldest.stamp.pts_s if oldest else math.inf
        for question in self._asked_s:
            if question.frames and question.frames[-1] < waiting_pts_s:
                reporter.usage[question.pool] += Usage(unanswered=1)
        cuts = tuple(cut for each in changes for cut in each.cuts)
        due_in_s = oldest.deadline_s - now_s if oldest else math.inf
        return Feedback(fuser.steering(), cuts, waiting_pts_s, due_in_s, fuser.is_blind)

    def _gather(self, update: CameraUpdate, now_s: float) -> None:
        self._fuser.expect(update.batch, now_s - update.held_s)
        self._asked_s |= dict.fromkeys(update.batch.questions, now_s - update.held_s)
        for reply in update.replies:
            self._settle(reply)
        for question, asked_s in list(self._asked_s.items()):
            if now_s - asked_s > max(TIMEOUT_S, self._fuser.topology.latency_s):
                self._settle(Reply(question))

    def _end_visits(self, update: CameraUpdate, now_s: float) -> EventChanges:
        """Visits end with their camera, or when it has long given no frame."""
        if update.closing:
            return self._watcher.close()
        return self._watcher.idle(max(now_s - self._recorded_s, 0) / self._patience)

    def _settle(self, reply: Reply) -> None:
        question, join = reply.question, self._fuser.join
        if self._asked_s.pop(question, None) is None:  # It has been given up.
            return
        answer = unpack(reply.answer, Answer) if reply.answer else None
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
                late=int(join.late > late),
                failed=int(answer is None),
            )
        )
