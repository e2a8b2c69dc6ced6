"""Sources on a web server, and the kinds of login that cameras ask for."""

import itertools

import cv2
import numpy as np
import pytest

from passerby.config.cameras import Camera
from passerby.video import opening
from passerby.video.faults import SourceError
from passerby.video.recording import Recording
from passerby.video.sources import open_source
from tests.video.clips import moving_square, write, write_playlist
from tests.video.servers import USER, MjpegServer, free_port
from tests.video.web_camera import WebCamera

IMAGES = moving_square(100)
JPEGS = [cv2.imencode(".jpg", image)[1].tobytes() for image in IMAGES]
PASSWORD = "p@s:s/é%41"


def lefts(frames):
    return [int(np.argmax(frame.picture.bgr()[48, :, 1] > 200)) for frame in frames]


def recorded(source, **keys):
    return lefts(Recording(Camera(source=source, detect_fps=240, **keys)))


@pytest.mark.parametrize("loop", [False, True])
@pytest.mark.parametrize("path", ["/snapshot.jpg", "/cgi-bin/api?cmd=Snap"])
def test_one_jpeg_is_asked_for_at_detect_fps_over_one_connection(watch, path, loop):
    with WebCamera({path: itertools.cycle(JPEGS).__next__}) as server:
        camera = watch(server.url + path, detect_fps=20, loop=loop)
        camera.until_frames(6)
        assert (camera.health.state, camera.reconnects, server.connections) == ("live", 0, 1)
    assert lefts(camera.frames[:6]) == list(range(6))  # No picture was fetched in vain.
    assert np.diff([frame.pts_s for frame in camera.frames]).min() > 0.0499


def test_a_polled_camera_that_stops_giving_images_is_offline_until_it_does_again(watch):
    with WebCamera({"/": JPEGS[0]}) as server:
        camera = watch(server.url, detect_fps=20, rotate=90)
        camera.until_frames(1)
        server.files["/"] = b"<html>Busy</html>"
        camera.until_state("offline")
        server.files["/"] = JPEGS[1]
        camera.until_state("live")
    assert camera.size == (96, 160)


def test_detect_takes_one_jpeg_as_a_photograph_and_a_row_of_them_is_a_stream(watch):
    with WebCamera({"/one": JPEGS[3], "/many": b"".join(JPEGS)}) as server:
        assert recorded(f"{server.url}/one") == [3]
        camera = watch(f"{server.url}/many", detect_fps=240)
        camera.until(lambda: len(set(lefts(camera.frames))) > 1)


def test_a_video_with_its_index_at_the_end_is_read_in_ranges(tmp_path):
    noise = np.random.default_rng(0).integers(0, 40, (20, 96, 160, 3), np.uint8)
    video = write(tmp_path / "a.mp4", list(IMAGES[:20] | noise), options={"crf": "1"})
    with WebCamera({"/a.mp4": video.read_bytes()}) as server:
        assert recorded(f"{server.url}/a.mp4") == list(range(20))
        assert len(server.requests) > 1


@pytest.mark.parametrize(
    "options",
    [{}, {"hls_flags": "single_file"}, {"hls_segment_type": "fmp4"}, {"encrypted": True}],
    ids=["plain", "ranges", "fmp4", "encrypted"],
)
def test_a_playlist_is_followed_through_redirections(tmp_path, options):
    files = write_playlist(tmp_path, IMAGES[:30], "/real", **options)
    master = b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nlist.m3u8\n"
    files |= {"/live": "/a/master", "/a/master": master, "/a/list.m3u8": "/real/list.m3u8"}
    with WebCamera(files, PASSWORD) as server:
        assert recorded(f"{server.url}/live", username=USER, password=PASSWORD) == list(range(30))


def test_a_missing_segment_is_skipped(tmp_path):
    files = write_playlist(tmp_path, IMAGES[:30]) | {"/list1.ts": None}
    with WebCamera(files) as server:
        assert recorded(f"{server.url}/list.m3u8") == [*range(10), *range(20, 30)]


def test_a_playlist_cannot_name_a_file_on_this_machine(tmp_path):
    files = write_playlist(tmp_path, IMAGES[:10])
    listed = files["/list.m3u8"].replace(b"list0.ts", f"file://{tmp_path}/list0.ts".encode())
    with WebCamera({"/list.m3u8": listed}) as server, pytest.raises(SourceError):
        recorded(f"{server.url}/list.m3u8")


def test_the_login_does_not_follow_a_redirection_to_another_host():
    with WebCamera({"/": JPEGS[0]}, PASSWORD) as other:
        elsewhere = other.url.replace("127.0.0.1", "localhost")
        with (
            WebCamera({"/": elsewhere}, PASSWORD) as server,
            pytest.raises(SourceError, match="401"),
        ):
            recorded(server.url, username=USER, password=PASSWORD)
    assert other.requests == [("/", None)]


def test_a_stream_that_falls_silent_is_given_up(watch, monkeypatch):
    monkeypatch.setattr(opening, "SILENCE_S", 0.6)
    with MjpegServer(lambda number: IMAGES[number]) as server:
        camera = watch(server.url)
        camera.until_frames(1)
        server.picture = lambda _: None
        camera.until(lambda: "no video came for 1 s" in camera.health.reason)


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/page", "not video"), ("/none", "404"), ("/loop", "redirects without end")],
)
def test_what_is_no_video_is_named_without_the_path(path, cause):
    with WebCamera({"/page": b"<html></html>", "/loop": "/loop"}) as server:
        with pytest.raises(SourceError, match=cause) as fault:
            recorded(server.url + path)
        assert path not in str(fault.value)


def test_a_closed_port_and_a_port_without_tls_are_told_apart():
    with pytest.raises(SourceError, match="connection was refused"):
        recorded(f"http://127.0.0.1:{free_port()}/")
    with WebCamera({}) as server, pytest.raises(SourceError, match="port for TLS"):
        recorded(server.url.replace("http", "https"))


@pytest.mark.parametrize(
    "logins", [["MD5"], ["SHA-256"], ["MD5", "SHA-256"], ["Basic", "SHA-512-256", "SHA-256"]]
)
def test_any_digest_login_works_over_http(logins):
    with WebCamera({"/": JPEGS[5]}, PASSWORD, logins) as server:
        assert recorded(server.url, username=USER, password=PASSWORD) == [5]
        with pytest.raises(SourceError, match="refused the login"):
            recorded(server.url, username=USER, password="wrong")
    assert [login[:6] for _, login in server.requests if login] == ["Digest"] * 2


@pytest.mark.parametrize(
    ("logins", "password", "cause"),
    [
        (["MD5"], "right", "404"),
        (["SHA-256", "MD5"], "right", "404"),
        (["SHA-256", "MD5"], "wrong", "Check `username` and `password`"),
        (["SHA-256"], "right", "asks for a SHA-256 digest.*set the RTSP digest algorithm to MD5"),
        (["MD5", "SHA-256"], "right", "asks for a SHA-256 digest"),
    ],
)
def test_over_rtsp_a_sha_256_login_is_not_called_a_wrong_password(logins, password, cause):
    """The server answers 404 to a login that is right."""
    with WebCamera({}, "right", logins) as server:
        source = server.url.replace("http", "rtsp")
        with pytest.raises(SourceError, match=cause):
            open_source(source, Camera(source=source, username=USER, password=password))
