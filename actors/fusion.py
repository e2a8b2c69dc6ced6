"""One camera's fusion actor. It owns the deadlines, and its return value steers the camera."""

import time
from dataclasses import dataclass, replace

import ray

from actors import calls
from actors.calls import Actor, Ref
from passerby.logs import configure_logs
from passerby.messages import Answer, Question
from passerby.pipeline.fuser import Fuser
from passerby.pipeline.reporter import Reporter
from passerby.pipeline.reports import Feedback, Parcel, Report, Usage, Vitals
from passerby.topology import Topology
from passerby.tracking.doubt import TIMEOUT_S
from passerby.wire import pack, unpack

RETRY_S = 0.5


@dataclass(frozen=True)
class _Asked:
    question: Question
    at_s: float


class FusionActor:
    def __init__(
        self, camera: str, crew: str, topology: Topology, hub: Actor, replay: bool, skip: int
    ) -> None:
        """`skip` track ids are left to an earlier crew that is out of reach, and may still run."""
        configure_logs()
        self._hub, self._replay = hub, replay
        self._fuser = Fuser(camera, topology, _last_track(hub, camera) + skip + 1)
        self._reporter = Reporter(camera, crew, topology)
        self._asked: dict[Ref, _Asked] = {}
        self._sent: tuple[Ref, Report] | None = None
        self._hub_away = False

    def configure(self, topology: Topology) -> None:
        self._fuser.topology = topology
        self._reporter.configure(topology)

    def fuse(self, packed: bytes, answers: list[Ref | None]) -> bytes:
        """Takes a Parcel and the pending answer to each of its questions; gives Feedback."""
        parcel: Parcel = unpack(packed)
        now_s = time.monotonic()
        self._fuser.expect(parcel.batch, now_s)
        for question, ref in zip(parcel.batch.questions, answers, strict=True):
            if ref is None:
                self._fuser.add(question, None)
                self._reporter.usage[question.pool] += Usage(refused=1)
            else:
                self._asked[ref] = _Asked(question, now_s)
        if self._replay:
            for ref in list(self._asked):
                self._take(ref, calls.message(ref))
        self._await_frames()
        self._reporter.keep(parcel.media)
        if parcel.closing:
            self._reporter.close()
        elif not parcel.batch.stamps and not self._replay:
            self._reporter.idle()
        vitals = replace(parcel.vitals, cpu_s=parcel.vitals.cpu_s + time.process_time())
        self._report(vitals, closing=parcel.closing)
        feedback = pack(Feedback(self._fuser.steering(), self._reporter.take_cuts()))
        # Between calls, Ray wakes an actor a hundred times a second. Inside one, it sleeps.
        time.sleep(max(0.0, now_s + parcel.rest_s - time.monotonic()))
        return feedback

    def _await_frames(self) -> None:
        """Gathers answers until every frame is released. Doubts and late answers may stay."""
        wait_s = 0.0
        while True:
            for ref in calls.ready(list(self._asked), wait_s):
                self._take(ref, calls.result(ref))
            self._reporter.add(self._fuser.release(time.monotonic()))
            if (deadline_s := self._fuser.join.deadline_s) is None:
                break
            wait_s = max(0.0, deadline_s - time.monotonic())
        for ref, asked in list(self._asked.items()):
            if time.monotonic() - asked.at_s > TIMEOUT_S:
                self._take(ref, None)
            elif asked.question.frames:
                self._reporter.usage[asked.question.pool] += Usage(unanswered=1)

    def _take(self, ref: Ref, answer: Answer | None) -> None:
        asked = self._asked.pop(ref)
        question, late = asked.question, self._fuser.join.late
        self._fuser.add(question, answer)
        service_s = answer.service_s if answer else 0.0
        # Nothing waits on a doubt, so when its answer came is not known.
        taken_s = time.monotonic() - asked.at_s if question.frames and answer else 0.0
        self._reporter.usage[question.pool] += Usage(
            looks=1,
            frames=len(question.frames),
            service_s=service_s,
            waited_s=max(0.0, taken_s - service_s),
            late=self._fuser.join.late > late,
            failed=answer is None,
        )

    def _report(self, vitals: Vitals, *, closing: bool) -> None:
        """Sends all that the reporter holds, unless the last report is still on its way."""
        while self._settled(wait=closing or self._replay):
            report = self._reporter.take_report(vitals, self._fuser.join.late)
            self._sent = calls.send_report(self._hub, report), report
            if not closing or (self._settled(wait=True) and not self._hub_away):
                return
            time.sleep(RETRY_S)

    def _settled(self, *, wait: bool) -> bool:
        """Whether the last report is with the hub, or back with the reporter."""
        if self._sent is None:
            return True
        ref, report = self._sent
        if not calls.ready([ref], None if wait else 0):
            return False
        self._sent = None
        if self._replay:
            ray.get(ref)  # recorded video must lose nothing, so a failure is the command's
            return True
        taken: bool | None = calls.result(ref)
        if not taken:  # only the report that the hub died with can have been written
            self._reporter.put_back(report, maybe_written=taken is None and not self._hub_away)
        self._hub_away = not taken
        return True


def _last_track(hub: Actor, camera: str) -> int:
    """Waits for the hub, without which track ids could be given out twice."""
    while (last := calls.result(hub.last_track.remote(camera))) is None:
        time.sleep(RETRY_S)
    return int(last)
