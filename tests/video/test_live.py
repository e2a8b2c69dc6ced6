import base64
import socket
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from passerby.config.cameras import Camera
from passerby.video import live, opening, picture_watch, reader
from passerby.video.faults import SourceError
from passerby.video.sources import open_source
from tests.video.clips import moving_square, write
from tests.video.servers import USER, MjpegServer, wait_for

IMAGES = moving_square(100)


def moving(number):
    return IMAGES[number * 4 % 100]


def test_a_file_plays_at_its_own_pace_and_ends_after_its_last_frame(watch, tmp_path):
    path = write(tmp_path / "a.mp4", IMAGES[:12], 20, options={"bf": "2"})
    started_s = time.monotonic()
    camera = watch(path, detect_fps=20)
    camera.until_state("ended")
    assert time.monotonic() - started_s > 0.5
    assert [frame.index for frame in camera.frames] == list(range(12))


def test_a_loop_restarts_the_frame_numbers_and_not_the_timeline(watch, tmp_path):
    path = write(tmp_path / "a.mp4", IMAGES[:6], 20, options={"bf": "2"})
    camera = watch(path, loop=True, detect_fps=20)
    camera.until_frames(14)
    assert [frame.index for frame in camera.frames[:14]] == [n % 6 for n in range(14)]
    assert [f.pts_s for f in camera.frames[:14]] == pytest.approx(np.arange(14) / 20)
    assert (camera.health.state, camera.reconnects) == ("live", 0)


@pytest.mark.parametrize("device", ["vaapi", "drm", "qsv"])
def test_a_device_that_does_not_decode_is_named_in_the_cameras_reason(watch, device):
    camera = watch("sim://empty", hardware=device)
    camera.until_frames(1)
    assert camera.health.state == "live"
    assert f"`hardware: {device}` cannot decode" in camera.health.reason


def test_a_missing_file_is_offline_until_it_appears(watch, tmp_path):
    camera = watch(tmp_path / "a.mp4", loop=True)
    camera.until_state("offline")
    assert "does not exist" in camera.health.reason
    write(tmp_path / "b.mp4", IMAGES[:6]).rename(tmp_path / "a.mp4")
    camera.until_frames(1)
    assert camera.health.state == "live"


def test_a_slow_caller_loses_frames_up_to_a_keyframe_and_each_is_counted(watch, tmp_path):
    camera = watch(write(tmp_path / "a.mp4", IMAGES[:45], 100), detect_fps=50, backlog_s=0.2)
    time.sleep(0.1)
    wait_for(lambda: [r.release() or r.health.state for r in camera._readers.values()] == ["ended"])
    assert [frame.index for frame in camera.take()] == [40, 42, 44]
    assert (camera.shed, camera.damaged) == (20, 0)


@pytest.mark.parametrize("images", [IMAGES[:6], [IMAGES[0]] * 80], ids=["moving", "still"])
def test_a_video_on_a_web_server_plays_to_its_end(watch, tmp_path, monkeypatch, images):
    monkeypatch.setattr(picture_watch, "FROZEN_S", 0.5)
    write(tmp_path / "a.mkv", images, 20, "ffv1", options={"g": "1"})
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, args=(0.05,), daemon=True).start()
        camera = watch(f"http://127.0.0.1:{web.server_port}/a.mkv", detect_fps=20)
        camera.until_state("ended")
        web.shutdown()
    assert len(camera.frames) == len(images)


def test_mjpeg_is_timed_by_arrival_and_takes_any_password(watch):
    password = "@#:/%$ é?%41"
    with MjpegServer(moving, password) as server:
        camera = watch(server.url, username=USER, password=password)
        camera.until_frames(6)
    first, last = camera.frames[0], camera.frames[-1]
    assert last.pts_s - first.pts_s == pytest.approx(last.time_s - first.time_s, abs=0.2)
    assert (camera.decoder, server.streams) == ("mjpeg on cpu", 1)


def test_a_wrong_password_is_tried_once_and_then_left_alone(watch):
    with MjpegServer(moving, "right") as server:
        camera = watch(server.url, username=USER, password="wrong")
        camera.until_state("unauthorised")
        time.sleep(1)  # any other fault would have been retried by now
        assert (server.refusals, camera.reconnects) == (1, 0)


def test_a_new_resolution_reaches_the_frames(watch):
    large = cv2.resize(IMAGES[0], (320, 240))
    with MjpegServer(lambda number: moving(number) if number < 4 else large) as server:
        camera = watch(server.url, detect_fps=20)
        camera.until(lambda: camera.size == (320, 240))
    assert camera.frames[0].picture.width == 160
    assert camera.frames[-1].picture.bgr().shape == (240, 320, 3)


def test_a_first_picture_may_take_longer_than_any_later_silence(watch, monkeypatch):
    monkeypatch.setattr(opening, "SILENCE_S", 0.5)
    with MjpegServer(moving, delay_s=1.2) as server:
        camera = watch(server.url)
        assert camera.health.state == "starting"
        camera.until_frames(1)
    assert camera.frames[0].pts_s > 1.2


def test_an_open_that_times_out_says_so_and_hides_the_address():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        source = f"rtsp://me:hunter2@127.0.0.1:{mute.getsockname()[1]}/hunter2"
        with pytest.raises(SourceError, match="did not answer in time") as fault:
            open_source(source, Camera(source=source), patience_s=0.2)
    assert "hunter2" not in repr(fault.value)
    assert fault.value.__suppress_context__


@pytest.mark.parametrize("password", ["@#:/%$ é?+%41", "x" * 120])
def test_an_rtsp_camera_gets_the_password_exactly(watch, password):
    """Read off the wire, since mediamtx cannot take a colon."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        watch(f"rtsp://127.0.0.1:{server.getsockname()[1]}/", username=USER, password=password)
        with server.accept()[0] as line:
            line.recv(4096)
            line.sendall(b"RTSP/1.0 401 No\r\nCSeq: 1\r\nWWW-Authenticate: Basic realm=a\r\n\r\n")
            assert base64.b64encode(f"{USER}:{password}".encode()) in line.recv(4096)


def test_a_login_too_long_for_ffmpeg_is_refused_with_the_cause(watch):
    camera = watch("rtsp://127.0.0.1:9/", username=USER, password="x" * 121)
    camera.until_state("unauthorised")
    assert "over 127 characters" in camera.health.reason


def test_closing_does_not_wait_for_a_camera_that_is_mute(watch):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        camera = watch(f"rtsp://127.0.0.1:{mute.getsockname()[1]}/")
        with mute.accept()[0]:
            camera.close()
            assert camera.health.state == "starting"


def test_a_frozen_camera_is_opened_again_and_recovers(watch, monkeypatch):
    monkeypatch.setattr(picture_watch, "FROZEN_S", 0.5)
    with MjpegServer(lambda _: IMAGES[0]) as server:
        camera = watch(server.url)
        camera.until_state("frozen")
        camera.until(lambda: server.streams == 2)
        assert camera.health.state == "frozen"
        server.picture = moving
        camera.until_state("live")
    assert all(a.pts_s < b.pts_s for a, b in pairwise(camera.frames))


def test_packets_that_give_no_picture_are_counted_and_are_not_live(watch, monkeypatch):
    monkeypatch.setattr(live, "_UNDECODABLE_S", 0.3)
    with MjpegServer(moving) as server:
        camera = watch(server.url)
        camera.until_frames(1)
        server.picture = lambda _: b"\xff\xd8 no picture \xff\xd9"
        camera.until(lambda: "cannot be decoded" in camera.health.reason)
        assert camera.damaged > 0
        server.picture = moving
        camera.until_state("live")


def test_a_bug_in_reading_costs_one_reconnection_and_leaks_nothing(watch, monkeypatch, capfd):
    secret = "hunter2"

    def fail_once(*_, **__):
        monkeypatch.undo()
        raise KeyError(secret)

    monkeypatch.setattr(reader, "open_source", fail_once)
    camera = watch("sim://empty")
    camera.until_frames(1)
    assert camera.reconnects == 1
    assert secret not in "".join(capfd.readouterr())


def test_a_webcam_without_mjpeg_is_read_uncompressed(watch, monkeypatch, tmp_path):
    """A file of the same bare pixels stands in for the device."""
    asked, pixels = [], write(tmp_path / "a.yuv", IMAGES[:9], 25, "rawvideo", "yuyv422")

    def device(target, options, _timeouts_s, _format):
        asked.append(target)
        if options.get("input_format") == "mjpeg":
            raise av.ArgumentError(22, "Invalid argument")
        return av.open(str(pixels), options={"video_size": "160x96", "pixel_format": "yuyv422"})

    monkeypatch.setattr(opening, "_open", device)
    camera = watch("webcam://3")
    camera.until_frames(2)
    assert asked[0] in ("/dev/video3", "3:none")
    assert cv2.absdiff(camera.frames[0].picture.bgr(), IMAGES[0]).mean() < 2
