"""A session in one endless HTTP response, which passes any proxy or tunnel."""

import asyncio
import socket
import struct
from contextlib import suppress

from aiohttp import web

from dashboards.server.live.overlay import to_line
from dashboards.server.live.playout import Playout
from dashboards.server.live.session import Session

HEADER = struct.Struct(">IBBIHH")
"""Before each part: its length, kind, camera index, stamp, width and height."""
TEXT, KEYFRAME, FRAME = range(3)
MAX_MESSAGES = 256
STUCK_S = 30.0
UNSENT_BYTES = 64 * 1024
"""Left to itself the kernel queues megabytes, and a slow viewer would lag instead of skipping."""


class HttpLink:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._messages: asyncio.Queue[str] = asyncio.Queue(MAX_MESSAGES)
        self._response = web.StreamResponse(
            headers={"Content-Type": "application/octet-stream", "X-Accel-Buffering": "no"}
        )
        self._writing = asyncio.Lock()

    def send(self, text: str) -> bool:
        if self._messages.full():
            return False
        self._messages.put_nowait(text)
        return True

    async def serve(self, request: web.Request) -> web.StreamResponse:
        """Returns when the session ends or the page goes."""
        with suppress(AttributeError, OSError):  # not every system has the option
            connection = request.get_extra_info("socket")
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, UNSENT_BYTES)
        await self._response.prepare(request)
        self.send(to_line({"session": self._session.id}))
        self._session.connect(self)
        try:
            async with asyncio.TaskGroup() as group:
                playouts = enumerate(self._session.playouts.values())
                pumps = [self._pump_messages(), *(self._pump_frames(*each) for each in playouts)]
                tasks = [group.create_task(pump) for pump in pumps]
                await self._session.ended.wait()
                for task in tasks:
                    task.cancel()
        except* (ConnectionError, TimeoutError):
            if request.transport:
                request.transport.abort()
        return self._response

    async def _pump_messages(self) -> None:
        while True:
            data = (await self._messages.get()).encode()
            await self._write(HEADER.pack(len(data), TEXT, 0, 0, 0, 0) + data)

    async def _pump_frames(self, index: int, playout: Playout) -> None:
        while True:
            _, stamp, (_, packet) = await playout.next()
            kind = KEYFRAME if packet.key else FRAME
            size = packet.format.width, packet.format.height
            await self._write(
                HEADER.pack(len(packet.data), kind, index, stamp, *size) + packet.data
            )

    async def _write(self, part: bytes) -> None:
        async with asyncio.timeout(STUCK_S), self._writing:
            await self._response.write(part)
