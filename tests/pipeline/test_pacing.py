from types import SimpleNamespace

import pytest

from passerby.pipeline.pacing import OVERLOADED_RECOVERY_S, BatchInterval, RateLimiter, Recovery


def recoveries_s(recovery, seconds, **options):
    """When a camera whose looks always go unanswered makes up for them."""
    made = []
    for second in seconds:
        recovery.owed = True
        made += [second] * recovery.is_due(second, **options)
    return made


def test_unanswered_looks_are_made_up_for_at_once_and_then_ever_more_rarely():
    recovery = Recovery()
    assert not recovery.is_due(0)
    assert recoveries_s(recovery, range(75)) == [0, 1, 3, 7, 15, 31, 51, 71]
    recovery.hasten()
    assert recoveries_s(recovery, range(75, 78)) == [75, 76]
    assert recoveries_s(Recovery(), range(100), overloaded=True) == [0, OVERLOADED_RECOVERY_S]


def test_a_rate_limiter_holds_a_busy_camera_to_its_share_and_lets_a_still_one_be():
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
        return [interval.note(each) or interval.next_interval_s(1, 0) for each in taken_s]

    assert intervals_s(0.05, 0.05, 0.3, 0.05) == [0.8] * 4
    assert intervals_s(*[0.3] * 12)[-1] == pytest.approx(0.55, abs=0.01)
    assert intervals_s(600) == [0.45]
    assert intervals_s(*[0.05] * 6)[-1] == 0.8
    assert interval.next_interval_s(10, 0) == 1


def test_batches_are_short_for_a_viewer_and_a_newcomer_but_not_for_leaves_in_the_wind():
    interval, now_s, looks = BatchInterval(), 0, 0
    assert interval.next_interval_s(1, now_s, expectant=True) == 0.2
    while now_s < 60:
        interval.charge(now_s, 1)
        now_s, looks = now_s + interval.next_interval_s(1, now_s, expectant=True), looks + 1
    assert 60 / 0.8 < looks <= 60 / 0.8 + 6
    assert interval.next_interval_s(1, now_s, watched=True) == 0.2
    interval.note(1)
    assert interval.next_interval_s(1, now_s, watched=True) > 0.5
