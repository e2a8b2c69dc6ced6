from hypothesis import given
from hypothesis import strategies as st

from passerby.fusion.join import FrameJoin
from tests.pipeline.answers import stamp, view

POOLS = ("builtin", "hog", "segmentation")
LATENCY = 10


@st.composite
def traffic(draw):
    """Frames, a tick apart, and answers that come late, twice, as failures or never."""
    asked = draw(st.lists(st.frozensets(st.sampled_from(POOLS)), min_size=1, max_size=8))
    deliveries = [
        (frame + delay, frame, pool, works)
        for frame, pools in enumerate(asked)
        for pool in sorted(pools)
        for works in [draw(st.booleans() | st.just(True))]
        for delay in draw(st.lists(st.integers(0, 2 * LATENCY), max_size=3))
    ]
    return asked, draw(st.permutations(deliveries))


def play(asked, deliveries):
    join, released = FrameJoin(), []
    for now in range(len(asked) + 3 * LATENCY):
        if now < len(asked):
            join.expect(stamp(float(now)), asked[now], now + LATENCY)
        for at, frame, pool, works in deliveries:
            if at == now:
                join.add(pool, view(float(frame))) if works else join.fail(pool, float(frame))
        released += [(now, frame) for frame in join.release(now)]
    return join, released


@given(traffic())
def test_every_frame_is_released_once_in_order_by_its_deadline(case):
    join, released = play(*case)
    assert [frame.stamp.pts_s for _, frame in released] == list(range(len(case[0])))
    assert all(now <= frame.deadline_s for now, frame in released)
    assert join.oldest is None


@given(traffic())
def test_a_frame_has_exactly_its_own_answers_that_came_in_time(case):
    asked, deliveries = case
    join, released = play(asked, deliveries)
    late = 0
    for index, (now, frame) in enumerate(released):
        own = [(at, pool) for at, to, pool, works in deliveries if to == index and works]
        assert set(frame.views) == {pool for at, pool in own if at <= now}
        assert all(seen.pts_s == index for seen in frame.views.values())
        assert set(frame.missing) == asked[index] - set(frame.views)
        late += sum(at > now for at, _ in own)
    assert join.late == late


@given(traffic())
def test_a_frame_waits_for_its_answers_and_its_elders_and_no_longer(case):
    asked, deliveries = case
    earliest = 0
    for index, (now, _) in enumerate(play(asked, deliveries)[1]):
        heard = [
            min((at for at, to, by, _ in deliveries if (to, by) == (index, pool)), default=99)
            for pool in asked[index]
        ]
        earliest = max(earliest, min(max(heard, default=index), index + LATENCY))
        assert now == earliest


def test_a_frame_announced_twice_is_released_once():
    join = FrameJoin()
    join.expect(stamp(1.0), (), 5)
    assert len(join.release(0)) == 1
    join.expect(stamp(1.0), (), 5)
    assert join.release(9) == []
