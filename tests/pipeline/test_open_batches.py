"""A live camera and its fusion actor, played against each other on a made-up clock."""

import math
from dataclasses import replace
from types import SimpleNamespace

import pytest

from passerby.config.topology import Topology
from passerby.messages.looks import NO_FRAMES, Answer, Batch, Doubt, Question
from passerby.messages.mode import LIVE
from passerby.messages.reports import CameraStats, CameraUpdate, Feedback, Reply, Usage
from passerby.messages.wire import pack, unpack
from passerby.pipeline.fuser import Fuser
from passerby.pipeline.fusion import FusionPipeline
from passerby.pipeline.open_batches import OpenBatches
from passerby.pipeline.reporter import Reporter
from passerby.tracking.doubt import TIMEOUT_S
from tests.pipeline.answers import person_at, stamp, view

SITE = Topology.model_validate({"cameras": {"door": "sim://empty"}})


class CameraWorker:
    def __init__(self):
        self.batches, self.reporter = OpenBatches(), Reporter("door", "worker")
        self.pipeline = FusionPipeline(Fuser("door", SITE), self.reporter, LIVE)
        self.awaited, self.replies, self.updates = set(), [], 0

    def ask(self, now_s, remaining_s, pools=("builtin",), doubts=()):
        """`remaining_s` has a deadline for each frame's pts."""
        stamps = tuple(replace(stamp(pts), remaining_s=left) for pts, left in remaining_s.items())
        questions = [Question(pool, frames=tuple(remaining_s)) for pool in pools]
        self.awaited |= {*questions, *doubts}
        frames = [SimpleNamespace(pts_s=pts_s) for pts_s in remaining_s]
        self.batches.hold(Batch(stamps, (*doubts, *questions), {}), frames, now_s)
        return questions

    def answer(self, question, **keys):
        views = tuple(view(pts_s, [(person_at(100), 0.9)]) for pts_s in question.frames)
        self.awaited.remove(question)
        self.replies.append(Reply(question, **keys or {"answer": pack(Answer(views, 0.01))}))

    def attend(self, now_s, force=False):
        """The pts and the missing pools of each record that is made at that moment."""
        if not force and not self.batches.is_due(self.awaited, now_s):
            return []
        batch, held_s = self.batches.take(now_s)
        update, self.replies = CameraUpdate(batch, tuple(self.replies), held_s=held_s), []
        self.updates += 1
        fusion_s = now_s + 5000  # its clock is its own
        feedback = self.pipeline.take(unpack(pack(update), CameraUpdate), fusion_s)
        self.batches.hear(unpack(pack(feedback), Feedback), now_s)
        self.report = self.reporter.take_report(CameraStats(), 0)
        return [(record.pts_s, record.missing) for record in self.report.records]


def test_a_batch_and_all_its_answers_take_one_update_and_no_doubt_holds_it_up():
    worker, doubt = (
        CameraWorker(),
        Question("parts", doubts=(Doubt("parts", 1, 0.0, person_at(100)),)),
    )
    first, second = worker.ask(0, {0.2: 0.5, 0.4: 0.7}, ("builtin", "yolox"), [doubt])
    worker.answer(first)
    assert worker.attend(0.1) == []
    worker.answer(second)
    assert worker.attend(0.2) == [(0.2, ()), (0.4, ())]
    assert (worker.updates, worker.batches.is_open, worker.batches.due_s) == (1, False, math.inf)


def test_each_frame_waits_until_its_own_deadline():
    worker = CameraWorker()
    (slow,) = worker.ask(10, {0.2: 0.5, 0.4: 0.75, 0.6: 1.0})
    assert worker.attend(10.49) == []
    assert worker.attend(10.5) == [(0.2, ("builtin",))]
    assert worker.batches.due_s == pytest.approx(10.75)
    assert [frame.pts_s for frame in worker.batches.frames] == [0.2, 0.4, 0.6]
    assert worker.attend(10.6) == []
    worker.answer(slow)
    assert worker.attend(10.7) == [(0.4, ()), (0.6, ())]
    assert worker.report.usage["builtin"].late == 1
    assert worker.batches.frames == []


def test_records_keep_their_order_and_open_batches_are_bounded():
    worker = CameraWorker()
    (first,) = worker.ask(0, {0.2: 3.0})
    assert worker.attend(1, force=True) == []  # the next batch has come
    (second,) = worker.ask(1, {1.2: 3.0})
    worker.answer(second)
    assert worker.attend(1.5) == []
    assert worker.batches.is_full
    worker.answer(first)
    assert worker.attend(2) == [(0.2, ()), (1.2, ())]
    assert not worker.batches.is_open


@pytest.mark.parametrize(
    ("reply", "usage"),
    [({"refused": True}, Usage(refused=1)), ({"answer": b""}, Usage(looks=1, frames=1, failed=1))],
)
def test_a_look_that_failed_or_found_no_room_is_not_waited_for(reply, usage):
    worker = CameraWorker()
    (question,) = worker.ask(0, {0.2: 0.5})
    worker.answer(question, **reply)
    assert worker.attend(0.01) == [(0.2, ("builtin",))]
    assert worker.report.usage == {"builtin": usage}


def test_a_look_that_is_never_answered_is_reported_and_then_given_up():
    worker = CameraWorker()
    (question,) = worker.ask(0, {0.2: 0.5})
    worker.attend(0.5)
    assert worker.report.usage == {"builtin": Usage(unanswered=1)}
    worker.batches.hold(NO_FRAMES, [], TIMEOUT_S + 1)
    worker.attend(TIMEOUT_S + 1)
    assert worker.report.usage["builtin"].failed == 1
    worker.answer(question)
    assert (worker.attend(TIMEOUT_S + 2, force=True), worker.report.usage) == ([], {})
