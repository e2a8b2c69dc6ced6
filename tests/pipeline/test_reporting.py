"""A camera's reports, from the reporter to the hub's overview of it."""

from types import SimpleNamespace

import pytest

from passerby.config.topology import Topology
from passerby.hub.overview import CameraOverview
from passerby.messages.events import Media
from passerby.messages.records import Person, Record
from passerby.messages.reports import CameraStats, Report
from passerby.messages.status import Health
from passerby.pipeline.pacing import RECOVERY_S, BatchInterval, RateLimiter, Recovery
from passerby.pipeline.reporter import MAX_RECORDS, Reporter

SITE = Topology.model_validate({"cameras": {"door": "sim://empty"}})
LIVE = CameraStats(Health("live"))


def record(number, **keys):
    someone = Person((10 + number, 10, 20, 50), 0.9, 1, {}, None)
    return Record("door", number, number / 5, 1000 + number / 5, 640, 480, (someone,), **keys)


def report(worker="first", stats=LIVE, age_s=0.5, **keys):
    return Report("door", worker, stats, (record(0, **keys),), (age_s,), (), {}, {}, 0, 0)


def hear(overview, sent, now_s):
    return overview.add(sent, sent.records, 1.0, now_s)


def test_what_the_hub_did_not_take_is_sent_again_in_order():
    reporter = Reporter("door", "worker", SITE)
    reporter.add(map(record, range(20)))
    reporter.keep([Media("visit", "snapshot", b"picture", 0)])
    first = reporter.take_report(LIVE, 0)
    reporter.add([record(20)])
    reporter.put_back(first, maybe_written=False)
    again = reporter.take_report(LIVE, 0)
    assert [each.frame for each in again.records] == list(range(21))
    assert len(first.kept) == 2
    assert (again.kept, again.dropped) == (first.kept, 0)


def test_records_that_may_be_written_or_do_not_fit_are_counted_as_dropped():
    reporter = Reporter("door", "worker", SITE)
    reporter.add(map(record, range(20)))
    reporter.put_back(reporter.take_report(LIVE, 0), maybe_written=True)
    reporter.add(map(record, range(20, 30)))
    second = reporter.take_report(LIVE, 0)
    assert (len(second.records), len(second.kept), second.dropped) == (10, 1, 20)
    reporter.add(map(record, range(30, 30 + MAX_RECORDS)))
    reporter.put_back(second, maybe_written=False)
    assert reporter.take_report(LIVE, 0).dropped == 30


def test_the_count_is_unknown_without_an_answer_or_a_report():
    overview = CameraOverview()
    hear(overview, report(), 0)
    assert (overview.status(1).people, overview.status(10).people) == (1, None)
    hear(overview, report(missing=("net",), unknown=True), 11)
    assert (overview.status(11).state, overview.status(11).people) == ("stalled", None)


def test_counts_go_on_rising_across_crews_and_work_is_what_is_new():
    overview = CameraOverview()
    hear(overview, report(stats=CameraStats(shed=4, moved=10)), 0)
    work = hear(overview, report(stats=CameraStats(shed=7, moved=12), age_s=2), 1)
    assert (work.frames, work.shed, work.tardy) == (2, 3, 1)
    assert hear(overview, report("second", CameraStats(shed=1)), 2).shed == 0
    assert overview.status(2).shed == 8


def test_unanswered_looks_are_made_up_for_once_in_a_while_or_when_a_replica_comes():
    recovery = Recovery()
    assert [recovery.is_due(blind, 0) for blind in (False, True, True)] == [False, True, False]
    assert [recovery.is_due(False, RECOVERY_S * times) for times in (1, 3)] == [True, False]
    assert recovery.is_due(True, 100)
    recovery.hasten()
    assert recovery.is_due(True, 101)


def test_a_ration_holds_a_busy_camera_to_its_share_and_lets_a_still_one_be():
    for still, expected in ((False, 90), (True, 297)):
        limiter, taken = RateLimiter(), 0
        for step in range(1, 101):
            frames = limiter.admit([1, 2, 3], 1.5, 0.6 * step)
            assert frames[-1:] in ([], [3])
            limiter.charge(SimpleNamespace(stamps=[SimpleNamespace(still=still)] * len(frames)))
            taken += len(frames)
        assert abs(taken - expected) <= 3


def test_batches_shorten_for_a_slow_pool_but_not_for_one_slow_answer():
    interval = BatchInterval()

    def intervals_s(*taken_s):
        return [interval.note(each) or interval.next_interval_s(1) for each in taken_s]

    assert intervals_s(0.05, 0.05, 0.3, 0.05) == [0.8] * 4
    assert intervals_s(*[0.3] * 12)[-1] == pytest.approx(0.55, abs=0.01)
    assert intervals_s(600) == [0.45]
    assert intervals_s(*[0.05] * 6)[-1] == 0.8
    assert interval.next_interval_s(10) == 1
