"""Re-encodes what browsers cannot play: B-frames, H.265, MJPEG, turned pictures."""

import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from fractions import Fraction

import av
import cv2
import structlog
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

from passerby.messages.packets import Format, Packet
from passerby.video.frames import Frame
from passerby.video.sampler import Sampler, Selector
from passerby.video.transcode_budget import Budget

MAX_PIXELS = 1280 * 720
MAX_FPS = 15
THRIFTY_FPS = 5
"""The rate while the budget is overdrawn."""
KEYFRAMES_ONLY_DEBT_S = 1.0
"""With more debt than this even decoding is too dear, and only keyframes are shown."""
GOP_S = 2.0
MAX_WAITING = 1000
"""Packets, in either direction. A new feed's whole GOP must fit."""
_X264 = {
    "preset": "ultrafast",
    "tune": "zerolatency",
    "crf": "25",
    "maxrate": "3M",
    "bufsize": "3M",
    "forced-idr": "1",
    "colorspace": "smpte170m",  # the matrix of OpenCV's conversion
}

log = structlog.get_logger()


class Transcoder:
    """Works on a thread of its own, and gives up frame rate rather than exceed its budget."""

    def __init__(self, from_pts_s: float, budget: Budget | None = None) -> None:
        self.skipped = 0
        """Packets that were left out for want of time."""
        self._from_pts_s = from_pts_s
        self._budget = budget or Budget()
        self._waiting: deque[Packet] = deque()
        self._done: deque[Packet] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._needs_key = True
        self._sampler = Sampler(MAX_FPS)
        self._thrift = Selector(THRIFTY_FPS)
        self._encoder = Encoder()
        threading.Thread(target=self._run, name="transcoder", daemon=True).start()

    def add(self, packets: Sequence[Packet]) -> None:
        with self._changed:
            waiting = self._waiting
            behind = bool(waiting) and packets[0].pts_s - waiting[0].pts_s > GOP_S
            waiting += packets
            if behind or len(waiting) > MAX_WAITING:
                keys = [index for index, packet in enumerate(waiting) if packet.key]
                self._drop(max(keys, default=0))
            if len(waiting) > MAX_WAITING:
                self._drop(len(waiting))
                self._needs_key = True
            self._changed.notify()

    def take(self) -> list[Packet]:
        return [self._done.popleft() for _ in range(len(self._done))]

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _drop(self, count: int) -> None:
        self.skipped += count
        for _ in range(count):
            self._waiting.popleft()

    def _next(self) -> Packet | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            return None if self._closed else self._waiting.popleft()

    def _run(self) -> None:
        debt_s, booked_s = self._budget.spend(0), time.thread_time()
        while packet := self._next():
            if self._needs_key and not packet.key:
                self.skipped += 1
                continue
            try:
                self._convert(packet, debt_s)
            except Exception as error:  # The thread must outlive any one frame.
                log.warning("a frame could not be transcoded", cause=str(error))
                self._encoder, self._needs_key = Encoder(), True
            cpu_s = time.thread_time() - booked_s
            if cpu_s > 0.05 or debt_s:
                debt_s, booked_s = self._budget.spend(cpu_s), booked_s + cpu_s
        if self.skipped:
            log.info("transcoding left out packets, to spare the CPU", skipped=self.skipped)

    def _convert(self, packet: Packet, debt_s: float) -> None:
        frames = self._sampler.feed(packet)
        self._needs_key = debt_s > KEYFRAMES_ONLY_DEBT_S
        if self._needs_key:
            frames += self._sampler.flush()
        for frame in frames:
            if frame.pts_s < self._from_pts_s:
                continue
            if len(self._done) >= MAX_WAITING or (debt_s and not self._thrift.selects(frame.pts_s)):
                self.skipped += 1
            else:
                self._done += self._encoder.encode(frame)
            if self._needs_key:  # where every frame is a keyframe, show no more than one a second
                self._from_pts_s = frame.pts_s + 1


class Encoder:
    """Baseline H.264, upright and with square pixels, one packet for each frame."""

    def __init__(self) -> None:
        self._context: VideoCodecContext | None = None
        self._format = Format("h264", b"", 0, 0)
        self._key_pts_s = -math.inf

    def encode(self, frame: Frame) -> list[Packet]:
        width, height = frame.picture.width, frame.picture.height
        scale = min(math.sqrt(MAX_PIXELS / (width * height)), 1)
        size = max(round(width * scale / 2), 1) * 2, max(round(height * scale / 2), 1) * 2
        if self._context is None or size != self._format.size:
            self._context = _open(*size)
            self._format = Format("h264", b"", *size, playable=True)
        planes = cv2.cvtColor(frame.picture.bgr(size=size), cv2.COLOR_BGR2YUV_I420)
        picture = av.VideoFrame.from_ndarray(planes, format="yuv420p")  # type: ignore[arg-type]
        picture.pts = round(frame.pts_s * 1000)
        if frame.pts_s - self._key_pts_s >= GOP_S:
            picture.pict_type, self._key_pts_s = PictureType.I, frame.pts_s
        times = frame.pts_s, frame.pts_s, frame.time_s
        return [
            Packet(bytes(coded), *times, coded.is_keyframe, self._format, frame.index)
            for coded in self._context.encode(picture)
        ]


def _open(width: int, height: int) -> VideoCodecContext:
    context = av.CodecContext.create("libx264", "w")
    context.width, context.height, context.pix_fmt = width, height, "yuv420p"
    context.time_base, context.framerate = Fraction(1, 1000), Fraction(MAX_FPS)
    context.thread_count = 1
    context.options = dict(_X264)
    return context
