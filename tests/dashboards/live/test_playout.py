import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboards.server.live import schedule as scheduling
from dashboards.server.live.playout import MAX_CATCH_UP_S, MAX_LATE_S, Playout
from dashboards.server.live.recent import RecentRecords
from dashboards.server.live.schedule import Cue, Schedule
from passerby.messages.packets import Format, Packet
from passerby.messages.records import Record

FORMAT = Format("h264", b"", 64, 48, playable=True)
DELAY_S = 1.2


def packets(first, count, clock_s=0.0, pts_s=0.0):
    """Ten a second, with a keyframe every second."""
    return [
        Packet(b"x" * 100, pts_s + n / 10, pts_s + n / 10, clock_s + n / 10, n % 10 == 0, FORMAT, n)
        for n in range(first, first + count)
    ]


@pytest.mark.parametrize("camera_clock_s", [0, 1.8e9, -3600])
def test_frames_are_due_one_delay_after_arriving_whatever_the_cameras_clock_says(camera_clock_s):
    cues = Schedule().add(packets(0, 6, camera_clock_s), DELAY_S, now_s=100.5)
    assert [cue.due_s for cue in cues] == pytest.approx([101.2 + n / 10 for n in range(6)])


def test_a_late_batch_does_not_add_to_the_delay():
    schedule = Schedule()
    schedule.add(packets(0, 6), DELAY_S, now_s=0.5)
    assert schedule.add(packets(6, 5), DELAY_S, now_s=1.9)[0].due_s == pytest.approx(0.6 + DELAY_S)


@pytest.mark.parametrize(
    ("record_delays_s", "video_delay_s"),
    [
        ([0.7] * 9, DELAY_S),
        ([0.7] * 8 + [2.5], DELAY_S),
        ([2.5] * 9, 2.5 + 0.2),
        ([30] * 9, DELAY_S + scheduling.MAX_EXTRA_DELAY_S),
    ],
)
def test_video_waits_a_while_for_records_that_keep_coming_late(record_delays_s, video_delay_s):
    recent = RecentRecords()
    for n, delay_s in enumerate(record_delays_s):
        recent.add([Record("door", n, n / 5, n / 5, 64, 48, ())], 5, now_s=n / 5 + delay_s)
    [cue] = Schedule().add(packets(400, 1), DELAY_S, 40, recent.lag_s)
    assert cue.due_s == pytest.approx(40 + video_delay_s)


def test_a_jump_in_pts_does_not_move_the_schedule():
    schedule = Schedule()
    schedule.add(packets(0, 6), DELAY_S, now_s=0.5)
    cues = schedule.add(packets(6, 5, pts_s=3600), DELAY_S, now_s=1)
    assert cues[0].due_s == pytest.approx(0.6 + DELAY_S)


def test_a_joiner_gets_the_gop_that_is_on_screen():
    schedule = Schedule()
    schedule.add(packets(3, 33), DELAY_S, now_s=3.5)
    assert [cue.packet.index for cue in schedule.from_keyframe(3.5)] == list(range(20, 36))


def test_a_gop_that_never_ends_is_not_kept(monkeypatch):
    monkeypatch.setattr(scheduling, "MAX_BYTES", 500)
    schedule = Schedule()
    schedule.add(packets(0, 9), DELAY_S, now_s=0.8)
    assert schedule.from_keyframe(0.8) == []


def test_a_joiner_sees_a_picture_at_once_and_catches_up():
    cues = Schedule().add(packets(0, 20), DELAY_S, now_s=1.9)
    frames = Playout().add(cues, now_s=1.9)
    assert frames[0].due_s == 1.9 and frames[0].packet.key
    assert frames[7].due_s < 1.93
    assert [frame.due_s for frame in frames[8:]] == [cue.due_s for cue in cues[8:]]


async def test_a_slow_viewer_skips_to_a_keyframe():
    schedule, playout = Schedule(), Playout()
    start_s = time.monotonic() - 60
    for first in range(0, 600, 5):
        now_s = start_s + (first + 4) / 10
        playout.add(schedule.add(packets(first, 5), DELAY_S, now_s), now_s)
    frame = await playout.next()
    assert frame.packet.key and frame.due_s >= now_s - MAX_LATE_S
    assert playout.skipped == frame.packet.index > 500


def test_a_stream_too_fat_to_pace_loses_frames_and_gains_no_delay():
    playout, data = Playout(), bytes(4_000_000)
    for n in range(300):
        packet = Packet(data, n / 10, n / 10, n / 10, True, FORMAT)
        for frame in playout.add([Cue(n / 10, packet)], now_s=n / 10):
            assert frame.due_s <= n / 10 + MAX_CATCH_UP_S
    assert playout.skipped


@given(st.lists(st.tuples(st.integers(1, 30), st.floats(0, 3), st.booleans()), max_size=20))
def test_stamps_never_repeat_whatever_the_batches(batches):
    schedule, playout = Schedule(), Playout()
    first, now_s, stamps = 0, 0.0, []
    for count, wait_s, restart in batches:
        now_s += wait_s
        first = 0 if restart else first
        batch = packets(first, count, clock_s=now_s - (first + count) / 10)
        if schedule.restarts(batch):
            schedule.clear()
        stamps += [f.stamp for f in playout.add(schedule.add(batch, DELAY_S, now_s), now_s)]
        first += count
    assert all(a < b for a, b in pairwise(stamps))
