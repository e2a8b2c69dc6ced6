"""Video with each frame's number drawn in, and a camera on loopback that streams it."""

import asyncio
import io
import time
from contextlib import asynccontextmanager, suppress
from fractions import Fraction
from functools import cache

import av
import numpy as np
from aiohttp import web

from passerby.messages.records import Person

FPS = 25
BITS = 12
SIZE = 192, 108
STEP = 1 / 4096
"""How far the made-up person moves in a frame, as a fraction of the width."""
RECORD_SIZE = 1920, 1080
"""Records are of a larger picture, as with a substream, so a step outweighs their rounding."""


def draw(number, size=SIZE):
    image = np.full((size[1], size[0], 3), (90, 60, 40), np.uint8)
    bits = np.array([number >> bit & 1 for bit in range(BITS)], np.uint8)
    image[: size[1] // 5] = np.repeat(255 * bits, size[0] // BITS)[None, :, None]
    image[size[1] // 2 :, number * 5 % size[0] :][:, :12] = 220
    return image


def read_number(picture):
    row = picture.grey((BITS * 8, 54))[4, 4::8]
    return sum(int(value > 127) << bit for bit, value in enumerate(row))


def person_at_number(frame):
    """A small detector: one person, whose place tells the number that it read in the picture."""
    box = read_number(frame.picture) * STEP * RECORD_SIZE[0], 500, 400, 16
    return (Person(box, 0.9, 7, {"builtin": 0.81}, 0.77),)


def write_clip(path, seconds, size=SIZE, codec="libx264", container=None, **options):
    options = options or {"tune": "zerolatency", "preset": "ultrafast", "g": "25"}
    with av.open(path, "w", container) as file:
        stream = file.add_stream(codec, FPS, options)
        stream.width, stream.height = size
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.thread_count = 1
        for number in range(seconds * FPS):
            frame = av.VideoFrame.from_ndarray(draw(number, size), format="bgr24")
            frame.pts, frame.time_base = number, Fraction(1, FPS)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


@cache
def _long_clip():
    return write_clip(io.BytesIO(), 160, container="mpegts").getvalue()


class NetworkCamera:
    """Sends MPEG-TS over HTTP in real time. Like a camera, it keeps counting when cut off."""

    def __init__(self):
        self.url = ""
        self._clip = _long_clip()
        self._started_s = time.monotonic()
        self._cut = asyncio.Event()

    @property
    def number(self):
        return int((time.monotonic() - self._started_s) * FPS)

    def cut(self):
        self._cut.set()

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_get("/", self._stream)
        runner = web.AppRunner(app, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}/"
        try:
            yield self
        finally:
            await runner.cleanup()

    async def _stream(self, request):
        self._cut.clear()
        response = web.StreamResponse()
        await response.prepare(request)
        with av.open(io.BytesIO(self._clip)) as file:
            starts = [packet.pos for packet in file.demux() if packet.size]
        with suppress(ConnectionError):
            for number in range(self.number, len(starts) - 1):
                await asyncio.sleep(self._started_s + number / FPS - time.monotonic())
                if self._cut.is_set():
                    request.transport.abort()
                    break
                await response.write(self._clip[starts[number] : starts[number + 1]])
        return response
