"""What FFmpeg must be told to open each kind of source quickly and safely."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import av
import certifi
from av.container import InputContainer
from av.stream import Disposition

from passerby.config import address
from passerby.config.cameras import Camera
from passerby.video import tls
from passerby.video.decoder import MAX_PIXELS
from passerby.video.faults import NOT_VIDEO, SourceError, explain
from passerby.video.known_certificates import Remember
from passerby.video.relay import relay
from passerby.video.rtsp_login import check_digest
from passerby.video.size_limit import check_size

if TYPE_CHECKING:
    from passerby.video.web_video import WebVideo

SILENCE_S = 8.0
"""How long a stream that has begun may send nothing before it is opened again."""
_SEGMENT_SILENCE_S = 30.0
"""The same for HLS, which is silent between its segments."""
_Timeouts = tuple[float, float]
"""For opening, and for each read."""
_NETWORK_PROTOCOLS = "rtp,udp,tcp,tls,http,https,httpproxy,rtmp,rtmps,crypto,data"
"""Leaves out `file`, so that a remote playlist cannot name anything on this machine."""
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")
"""FFmpeg plays a text file as a video of a terminal."""
_MAX_RTSP_LOGIN = 127
_UDP_BUFFER_BYTES = 4 << 20
"""Holds a whole keyframe while the reader waits for its turn on the CPU."""


def open_container(
    source: str, camera: Camera, patience_s: float, remember: Remember
) -> InputContainer:
    """Opens anything but an http:// or https:// address."""
    timeouts_s = (patience_s, SILENCE_S)
    with _explaining(source, patience_s):
        if address.kind(source) == "network":
            return _open_stream(source, camera, timeouts_s, remember)
        if address.kind(source) == "webcam":
            return _open_webcam(source, timeouts_s)
        if Path(source).is_file() and not Path(source).stat().st_size:
            raise SourceError(source, "the file is empty. Record or copy it again")
        return _open(source, {"pattern_type": "none"})


def open_web_container(
    source: str, camera: Camera, patience_s: float, video: "WebVideo"
) -> InputContainer:
    silence_s = _SEGMENT_SILENCE_S if video.layout == "hls" else SILENCE_S
    options = _network_options(source, camera) | {"http_persistent": "0"}
    try:
        with _explaining(source, patience_s):
            container = _open(video.file, options, (patience_s, silence_s), video.layout, video)
    except SourceError:
        video.check()
        raise
    video.allow_silence(silence_s)
    return container


def video_stream(source: str, container: InputContainer) -> av.VideoStream:
    """Returns the largest video in a container, leaving out cover art."""
    videos = [v for v in container.streams.video if not v.disposition & Disposition.attached_pic]
    if not videos:
        raise SourceError(source, "it has no video, only sound or data. Check that it plays")
    known = [video for video in videos if video.codec_context is not None]
    if not known:
        raise SourceError(source, "its video codec is unknown. Use H.264, H.265 or MJPEG")
    stream = max(known, key=lambda video: video.width * video.height)
    if stream.codec_context.name in _TEXT_CODECS:
        raise SourceError(source, NOT_VIDEO)
    check_size(source, stream.width, stream.height)
    return stream


@contextmanager
def _explaining(source: str, patience_s: float) -> Iterator[None]:
    started_s = time.monotonic()
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise explain(source, error, time.monotonic() - started_s >= patience_s) from None


def _open_stream(
    source: str, camera: Camera, timeouts_s: _Timeouts, remember: Remember
) -> InputContainer:
    url, trust = camera.with_login(source), None
    _check_login_length(source, url)
    if address.scheme(source) in ("rtsps", "rtmps"):
        trust = tls.trust_for(source, camera, remember, timeouts_s[0])
        if trust.fingerprint:
            url = address.relayed(url, relay(tls.connect(source, trust, timeouts_s[0])))
    try:
        return _open(url, _network_options(source, camera), timeouts_s)
    except av.HTTPUnauthorizedError:
        if source.startswith("rtsp"):
            check_digest(source, trust)
        raise


def _check_login_length(source: str, url: str) -> None:
    """FFmpeg would cut it short, and the camera would call the password wrong."""
    login = url.split("/")[2].rpartition("@")[0]
    if source.startswith("rtsp") and len(login.encode()) > _MAX_RTSP_LOGIN:
        limit = f"{_MAX_RTSP_LOGIN} characters, with most symbols counting as three"
        raise SourceError(source, f"the login is over {limit}. Shorten it", "unauthorised")


def _network_options(source: str, camera: Camera) -> dict[str, str]:
    options = {"protocol_whitelist": _NETWORK_PROTOCOLS, "fflags": "-genpts", "fpsprobesize": "0"}
    if address.scheme(source).startswith("rtsp"):
        # The SDP names the codec and the first keyframe tells the rest, so skip 3 s of probing.
        options |= {
            "rtsp_transport": camera.transport if address.scheme(source) == "rtsp" else "tcp",
            "allowed_media_types": "video",
            "buffer_size": str(_UDP_BUFFER_BYTES),
            "probesize": "32",
        }
    else:
        options |= {"analyzeduration": "500000", "live_start_index": "-2"}
    verify, trusted = camera.verify_tls is not False, camera.ca_file or certifi.where()
    return options | {"tls_verify": str(int(verify)), "ca_file": str(trusted)}


def _open_webcam(source: str, timeouts_s: _Timeouts) -> InputContainer:
    device = source.removeprefix("webcam://") or "0"
    if sys.platform == "darwin":
        return _open(f"{device}:none", {"framerate": "30"}, timeouts_s, "avfoundation")
    path = f"/dev/video{device}" if device.isdecimal() else device
    try:  # over USB, most webcams reach their full rate only when they compress
        return _open(path, {"input_format": "mjpeg"}, timeouts_s, "v4l2")
    except av.FFmpegError:
        return _open(path, {}, timeouts_s, "v4l2")


def _open(
    target: str | IO[bytes],
    options: dict[str, str],
    timeouts_s: _Timeouts | None = None,
    format: str | None = None,
    web: "WebVideo | None" = None,
) -> InputContainer:
    return av.open(
        target,
        "r",
        format=format,
        container_options=options,
        options={"max_pixels": str(MAX_PIXELS)},
        metadata_errors="replace",
        timeout=timeouts_s,
        io_open=web.open_named if web else None,
    )
