import threading
import time
from itertools import pairwise

import pytest

from passerby.config.cameras import Camera
from passerby.video import transcode
from passerby.video.decoder import Decoder
from passerby.video.feed import BEHIND_S, Feed
from passerby.video.recording import Recording
from passerby.video.ring import PacketRing
from passerby.video.transcode import MAX_FPS, MAX_PIXELS, Transcoder
from passerby.video.transcode_budget import CREDIT_S, Budget
from tests.dashboards.numbered import FPS, read_number, write_clip

B_FRAMES = {"preset": "superfast", "x264-params": "keyint=25:scenecut=0:bframes=3:b-adapt=0"}


@pytest.fixture(autouse=True)
def own_budget(monkeypatch, tmp_path):
    monkeypatch.setattr(transcode, "Budget", lambda: Budget(tmp_path / "budget", cores=1000))


def ring_of(clip):
    ring = PacketRing()
    for _ in Recording(Camera(source=str(clip)), ring):
        pass
    return ring


def take_until(source, pts_s):
    packets, deadline_s = [], time.monotonic() + 60
    while not packets or packets[-1].pts_s < pts_s:
        assert time.monotonic() < deadline_s
        packets += source.take()
        time.sleep(0.01)
    return packets


def decode(packets):
    decoder = Decoder()
    return [frame for packet in packets for frame in decoder.decode(packet)]


def test_playable_packets_pass_untouched_from_the_gop_that_the_page_will_show(tmp_path):
    packets = ring_of(write_clip(tmp_path / "a.mp4", 5)).between(0, 99)
    ring = PacketRing()
    feed = Feed(ring)
    assert feed.take() == []
    for packet in packets[:105]:
        ring.append(packet)
    first = feed.take()
    assert first[0].key and first[0].pts_s <= packets[104].pts_s - BEHIND_S < first[0].pts_s + 1
    for packet in packets[105:]:
        ring.append(packet)
    assert first + feed.take() == packets[-len(first) - 20 :]
    assert feed.take() == []


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("b-frames.mp4", B_FRAMES),
        ("hevc.mp4", {"codec": "libx265", "x265-params": "log-level=none:pools=none"}),
        ("mjpeg.avi", {"codec": "mjpeg", "b": "2M"}),
    ],
)
def test_what_browsers_cannot_play_is_transcoded_and_keeps_its_pts(tmp_path, name, options):
    feed = Feed(ring_of(write_clip(tmp_path / name, 3, **options)))
    packets = take_until(feed, 2.6)
    feed.close()
    assert packets[0].key and all(packet.format.playable for packet in packets)
    assert all(a.pts_s < b.pts_s for a, b in pairwise(packets))
    frames = decode(packets)
    assert MAX_FPS <= len(frames) == len(packets) <= (BEHIND_S + 0.2) * MAX_FPS + 1
    assert [read_number(f.picture) for f in frames] == [round(f.pts_s * FPS) for f in frames]


def test_a_large_picture_is_reduced_and_closing_ends_the_thread(tmp_path):
    before = set(threading.enumerate())
    feed = Feed(ring_of(write_clip(tmp_path / "a.avi", 1, (1920, 1080), "mjpeg", b="2M")))
    width, height = take_until(feed, 0)[0].format.size
    assert width * height <= MAX_PIXELS and width / height == pytest.approx(16 / 9, 0.01)
    [thread] = set(threading.enumerate()) - before
    feed.close()
    thread.join(60)
    assert not thread.is_alive()


def test_transcoders_share_one_budget(tmp_path):
    one, other = (Budget(tmp_path / "shared", cores=0.5) for _ in range(2))
    assert one.spend(0.9 * CREDIT_S * 0.5) == 0
    assert other.spend(2) > 2
    assert one.spend(0) > 2


def test_an_overdrawn_budget_leaves_only_keyframes(tmp_path):
    packets = ring_of(write_clip(tmp_path / "a.mp4", 4, **B_FRAMES)).between(0, 99)
    budget = Budget(tmp_path / "spent", cores=1e-9)
    budget.spend(1)
    transcoder = Transcoder(0, budget)
    transcoder.add(packets)
    frames = decode(take_until(transcoder, 2.9))
    transcoder.close()
    assert [read_number(frame.picture) for frame in frames] == [0, 25, 50, 75]
    assert transcoder.skipped >= 72
