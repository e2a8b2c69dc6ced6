"""A live camera's decoder, which is told that nobody is there whatever it shows."""

from dataclasses import replace
from itertools import pairwise

import pytest

from passerby.config.cameras import Camera
from passerby.video.picture_watch import PictureWatch
from passerby.video.size_watch import SizeWatch
from passerby.video.sleep_policy import BEAT_S, CODEC, Activity
from passerby.video.sleeper import Sleeper
from passerby.video.sources import open_source
from passerby.video.timeline import Timeline
from tests.video.scenes import DASH, FPS, film

CAMERA = Camera(source="sim://empty")


@pytest.fixture(scope="module")
def packets(tmp_path_factory):
    source = film(tmp_path_factory.mktemp("clips") / "lobby.mp4", "h264")
    return list(open_source(source, CAMERA).packets(Timeline()))


def play(sleeper, packets):
    """Yields each frame, with the time of the packet that gave it."""
    for packet in packets:
        for frame in sleeper.feed(packet):
            sleeper.policy.hear(frame.pts_s, Activity.NOBODY)
            yield frame, packet.pts_s


def test_asleep_it_beats_and_it_wakes_with_the_first_frame_that_shows_someone(packets):
    sleeper = Sleeper(CAMERA, 5, every_frame=False)
    given = [(frame.pts_s, at_s) for frame, at_s in play(sleeper, packets[: 14 * FPS])]
    assert all(0 < later[0] - earlier[0] < BEAT_S + 0.5 for earlier, later in pairwise(given))
    assert len([pts_s for pts_s, _ in given if 8 <= pts_s < 12]) == 2
    first_s, woke_s = next(each for each in given if each[0] >= 12)
    assert first_s == pytest.approx(DASH.start_s) and woke_s < DASH.start_s + 0.4
    assert len(given) + sleeper.spared == 14 * 5


def test_a_reconnection_wakes_it(packets):
    sleeper = Sleeper(CAMERA, 5, every_frame=False)
    list(play(sleeper, packets[: 11 * FPS]))
    assert sleeper.is_asleep
    again = [replace(p, pts_s=p.pts_s + 20, dts_s=p.dts_s + 20) for p in packets[:4]]
    assert [frame.pts_s for frame, _ in play(sleeper, again)][-2:] == pytest.approx(
        [20, 20.2], abs=0.15
    )


def test_a_camera_that_freezes_while_asleep_is_found_out(packets):
    sleeper, watch = Sleeper(CAMERA, 5, every_frame=False), PictureWatch(can_freeze=True)
    gop = packets[8 * FPS : 10 * FPS]
    frozen = [
        replace(gop[n % len(gop)], index=n, pts_s=n / FPS, dts_s=n / FPS)
        for n in range(10 * FPS, 28 * FPS)
    ]
    for frame, _ in play(sleeper, [*packets[: 10 * FPS], *frozen]):
        watch.see(frame)
        watch.see_keyframe(sleeper.keyframe)
    assert sleeper.is_asleep and watch.trouble.state == "frozen"


def test_padding_does_not_hide_anyone(packets):
    def alarm_s(pad):
        sizes = SizeWatch()
        for packet in packets[: 13 * FPS]:
            sizes.add(replace(packet, data=packet.data.ljust(pad, b"\xff")))
            sizes.learn(0, 10)
        return sizes.alarm_s

    assert alarm_s(5000) == alarm_s(0) > DASH.start_s


def test_other_codecs_stay_awake(packets):
    sleeper = Sleeper(CAMERA, 5, every_frame=False)
    sleeper.policy.add(replace(packets[0], format=replace(packets[0].format, codec="mjpeg")))
    assert sleeper.policy.awake_reason == CODEC
