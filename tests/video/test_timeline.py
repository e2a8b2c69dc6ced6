from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from passerby.video.backoff import retry_after_s
from passerby.video.sampler import Selector
from passerby.video.timeline import Timeline


def placed(stamps, **keys):
    timeline = Timeline()
    timeline.restart(0.1)
    return [timeline.place(stamp, **keys)[0] for stamp in stamps]


@pytest.mark.parametrize(
    "stamps",
    [
        [500.0, 500.1, 500.2, 500.3],
        [None, 7.1, 7.2, 7.3],
        [None, None, None, None],
        [0, 0, 0, 0],
        [60.0, 60.1, 0.0, 0.1],
        [0.0, 0.1, 7200.0, 7200.1],
        [47721.7, 47721.8, 0.04, 0.14],
    ],
    ids=["late", "first missing", "missing", "stuck", "restart", "jump", "wrap"],
)
def test_a_bad_clock_gives_an_even_timeline(stamps):
    assert placed(stamps) == pytest.approx([0, 0.1, 0.2, 0.3])


def test_a_real_pause_is_kept():
    assert placed([0, 0.1, 4.1]) == pytest.approx([0, 0.1, 4.1])


def test_jitter_backwards_causes_no_drift():
    assert placed([0, 0.1, 0.05, 0.3]) == pytest.approx([0, 0.1, 0.101, 0.3])


def test_b_frames_keep_their_places():
    assert placed([0, 0.3, 0.1, 0.2], reorder_depth=1) == pytest.approx([0, 0.3, 0.1, 0.2])


def test_a_live_stream_resumes_at_its_age_after_a_reconnection():
    timeline = Timeline()
    assert timeline.place(900.0, arrival_s=2)[0] == 2
    assert timeline.place(900.1, arrival_s=2.5)[0] == pytest.approx(2.1)
    timeline.restart(0.1)
    assert timeline.place(0.0, arrival_s=60)[0] == 60


stamps = st.none() | st.floats(-1e6, 1e6) | st.floats(0, 2)


@given(st.lists(st.tuples(stamps, stamps, st.booleans()), max_size=40), st.integers(0, 3))
@example([(None, None, False), (None, None, False)], 1)
def test_any_timestamps_give_packets_that_a_muxer_accepts(packets, depth):
    timeline = Timeline()
    times = [timeline.place(pts, dts, key=key, reorder_depth=depth) for pts, dts, key in packets]
    assert all(dts <= pts for pts, dts in times)
    assert all(a[1] < b[1] and (depth or a[0] < b[0]) for a, b in pairwise(times))


@given(st.lists(st.floats(-0.04, 0.04), min_size=50, max_size=50))
def test_a_jittery_camera_at_the_detection_rate_loses_at_most_one_frame(jitter):
    selector = Selector(5)
    assert sum(selector.selects(n / 5 + error) for n, error in enumerate(jitter)) >= 49


def test_retries_back_off_with_jitter_and_a_refused_login_waits_minutes():
    waits = [[retry_after_s(failures, "offline") for _ in range(50)] for failures in (1, 3, 9999)]
    assert max(waits[0]) < min(waits[1])
    assert max(waits[2]) <= 4
    assert len(set(waits[2])) > 1
    assert retry_after_s(1, "unauthorised") >= 60
