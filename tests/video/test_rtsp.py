from itertools import pairwise

import av
import numpy as np
import pytest

from passerby.video import opening, reader
from tests.video.clips import moving_square, write
from tests.video.servers import USER, RtspServer, write_certificate

PASSWORD = "p@s#s/w%41 $é?"
LOGIN = {"username": USER, "password": PASSWORD}
IMAGES = moving_square(100)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """As an MP4, its parameter sets reach the server only in the SDP."""
    return write(tmp_path_factory.mktemp("clip") / "main.mp4", IMAGES, 20)


@pytest.fixture(scope="module")
def server(program, clip, tmp_path_factory):
    with RtspServer(program("mediamtx"), tmp_path_factory.mktemp("server"), PASSWORD) as server:
        server.publish("main", clip)
        yield server


def assert_clean(camera):
    """No grey frame from before the first keyframe, and a timeline that rises."""
    assert camera.health.state == "live"
    assert camera.damaged == 0
    assert all(a.pts_s < b.pts_s for a, b in pairwise(camera.frames))
    for frame in camera.frames:
        shown = frame.picture.bgr(size=(160, 96))
        assert np.abs(shown[:30].astype(int) - IMAGES[0][:30]).mean() < 4
        assert shown[48].max() > 240


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_it_logs_in_with_any_password_over_either_transport(server, watch, transport):
    camera = watch(server.url("main"), transport=transport, **LOGIN)
    camera.until_frames(3)
    assert_clean(camera)
    assert (camera.size, camera.decoder) == ((160, 96), "h264 on cpu")
    assert camera.rings["main"].since(None)[0][0].format.playable
    assert f"is reading from path 'main', with {transport.upper()}" in server.log.read_text()


def test_tls_on_a_private_network_takes_the_first_certificate_unless_told(server, watch, tmp_path):
    url = f"rtsps://localhost:{server.tls_port}/main"
    for keys in ({}, {"ca_file": server.certificate}):
        watch(url, **keys, **LOGIN).until_frames(1)
    for keys in ({"ca_file": write_certificate(tmp_path)[0]}, {"verify_tls": True}):
        refusing = watch(url, **keys, **LOGIN)
        refusing.until_state("offline")
        assert "certificate" in refusing.health.reason


def test_digest_login(program, clip, watch, tmp_path):
    with RtspServer(program("mediamtx"), tmp_path, "p@ss#$1", "digest") as server:
        server.publish("main", clip)
        watch(server.url("main"), username=USER, password="p@ss#$1").until_frames(1)


def test_hls_is_played_at_its_own_pace(server, watch):
    camera = watch(f"http://127.0.0.1:{server.hls_port}/main/index.m3u8", **LOGIN)
    camera.until_frames(4)
    assert_clean(camera)
    assert camera.frames[3].time_s - camera.frames[0].time_s > 0.5


@pytest.mark.parametrize(
    ("name", "keys"),
    [("hevc", {"codec": "libx265"}), ("h264", {"options": {"bf": "2", "b_strategy": "0"}})],
)
def test_h265_and_b_frames_come_in_order(server, watch, tmp_path, name, keys):
    server.publish(name, write(tmp_path / "a.mp4", IMAGES, 20, **keys))
    camera = watch(server.url(name), detect_fps=20, **LOGIN)
    camera.until_frames(16)
    assert_clean(camera)
    lefts = [np.argmax(frame.picture.bgr()[48, :, 1] > 200) for frame in camera.frames]
    assert set(np.diff(lefts) % 100) == {1}
    assert np.median(np.diff([frame.pts_s for frame in camera.frames])) == pytest.approx(0.05)
    assert not camera.rings["main"].since(None)[0][0].format.playable


def test_the_substream_is_analysed_on_the_main_streams_timeline(server, watch, tmp_path):
    server.publish("big", write(tmp_path / "big.mp4", moving_square(100, (320, 192)), 20))
    camera = watch(server.url("big"), detect_source=server.url("main"), **LOGIN)
    camera.until(lambda: camera.size and camera.frames)
    assert camera.size == (320, 192)
    assert camera.frames[0].picture.width == 160
    main, sub = (camera.rings[stream].since(0)[0][0] for stream in ("main", "sub"))
    assert main.time_s - main.pts_s == pytest.approx(sub.time_s - sub.pts_s, abs=0.2)
    assert server.log.read_text().count("is reading from path 'big'") == 1


def test_a_working_substream_carries_on_without_the_main_stream(server, watch):
    camera = watch(server.url("nothing"), detect_source=server.url("main"), **LOGIN)
    camera.until(lambda: camera.frames and "404" in camera.health.reason)
    assert camera.health.state == "live"


def test_a_wrong_password_is_reported_and_never_shown(server, watch, capfd, caplog):
    source = server.url("hunter2?key=hunter2").replace("//", f"//{USER}:hunter2@")
    camera = watch(source)
    camera.until_state("unauthorised")
    camera.take()
    assert camera.health.reason.startswith(f"rtsp://127.0.0.1:{server.port}: the camera refused")
    assert "hunter2" not in camera.health.reason + "".join(capfd.readouterr()) + caplog.text
    assert av.logging.get_level() is None  # FFmpeg's own log is off


def test_a_silent_connection_is_stalled_and_then_opened_again(server, clip, watch, monkeypatch):
    monkeypatch.setattr(reader, "STALLED_S", 0.4)
    monkeypatch.setattr(opening, "SILENCE_S", 1.0)
    publisher = server.publish("silent", clip)
    camera = watch(publisher.url, **LOGIN)
    camera.until_frames(1)
    publisher.paused = True
    camera.until(lambda: camera.reconnects)
    assert "no video came for 1 s" in camera.health.reason
    assert camera.health.state == "stalled"
    assert (
        np.diff([packet.time_s for packet in camera.rings["main"].since(0)[0]]).max(initial=0) < 1
    )
    publisher.paused = False
    camera.until_state("live")
    camera.until_frames(1)
    assert_clean(camera)


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_a_killed_server_is_noticed_and_rejoined_while_others_lose_nothing(
    program, clip, server, watch, tmp_path, transport
):
    other = watch(server.url("main"), **LOGIN)
    with RtspServer(program("mediamtx"), tmp_path) as doomed:
        camera = watch(doomed.publish("main", clip).url, transport=transport)
        camera.until_frames(1)
        other.until_frames(1)
        doomed.kill()
        camera.until(lambda: "refused" in camera.health.reason)
        assert camera.health.state == "offline"
        doomed.start()
        camera.until_state("live")
        camera.until_frames(2)
        assert_clean(camera)
    other.until_frames(1)
    assert (other.reconnects, other.shed) == (0, 0)
    assert np.diff([frame.index for frame in other.frames]).max() <= 5
