"""A camera's newest picture as a JPEG, decoded from the stream that viewers get."""

import asyncio
from collections.abc import Sequence

from aiohttp import web

from dashboards.server.live.broadcast import Broadcasts, Lines
from dashboards.server.live.schedule import Cue
from dashboards.server.turns import Turns
from passerby.messages.packets import Packet
from passerby.video.frames import Frame

WAIT_S = 5.0
MAX_WAITING = 64  # one for each camera of a large page
JPEG_QUALITY = 88


class Snapshots:
    def __init__(self, broadcasts: Broadcasts) -> None:
        self._broadcasts = broadcasts
        self._turns = Turns("snapshots", MAX_WAITING)

    def routes(self) -> list[web.AbstractRouteDef]:
        return [web.get("/api/cameras/{camera:[^/]+}/snapshot.jpg", self._snapshot)]

    async def _snapshot(self, request: web.Request) -> web.Response:
        camera = request.match_info["camera"]
        self._broadcasts.require(camera)
        with self._turns.place(request):
            packets = await self._newest_gop(camera)
            async with self._turns.turn(request):
                jpeg = await asyncio.to_thread(_last_picture, packets)
        if jpeg is None:
            raise web.HTTPServiceUnavailable(text="The camera gives no picture. See /api/status.")
        return web.Response(body=jpeg, content_type="image/jpeg")

    async def _newest_gop(self, camera: str) -> list[Packet]:
        """Returns nothing unless the camera is still sending, since an old picture misleads."""
        listener = _Listener()
        leave = self._broadcasts.subscribe(camera, "main", listener)
        try:
            await asyncio.wait_for(listener.advanced.wait(), WAIT_S)
        except TimeoutError:
            return []
        finally:
            leave()
        return listener.packets


class _Listener:
    layers = False

    def __init__(self) -> None:
        self.packets: list[Packet] = []
        self.advanced = asyncio.Event()

    def play(self, cues: Sequence[Cue], afresh: bool) -> None:
        for _, packet in cues:
            if packet.key:
                self.packets = []
            self.packets.append(packet)
        if cues and cues[-1].due_s > asyncio.get_running_loop().time():
            self.advanced.set()

    def annotate(self, lines: Lines) -> None:
        """A snapshot has no overlay."""


def _last_picture(packets: Sequence[Packet]) -> bytes | None:
    import cv2  # the hub pays for these only if a snapshot is ever asked for

    from passerby.video.decoder import Decoder

    decoder = Decoder()
    frames: list[Frame] = []
    for packet in packets:
        frames = decoder.decode(packet) or frames
    if not (frames := decoder.flush() or frames):
        return None
    image = frames[-1].picture.bgr()
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
