"""An event's snapshot and clip."""

import asyncio
from pathlib import Path

from aiohttp import web

from dashboards.server.history.reader import Reader
from dashboards.server.site import Site
from dashboards.server.turns import Turns
from passerby.messages.events import MediaKind

MAX_WAITING_CUTS, MAX_WAITING_CONVERSIONS = 32, 6


class MediaApi:
    def __init__(self, site: Site, reader: Reader) -> None:
        self._site, self._reader = site, reader
        # A cut takes milliseconds, and must not wait behind a conversion, which takes seconds.
        self._cuts = _Excerpts(Turns("clips", MAX_WAITING_CUTS), h264=False)
        self._conversions = _Excerpts(Turns("conversions", MAX_WAITING_CONVERSIONS), h264=True)

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/api/events/{id}/snapshot.jpg", self._snapshot),
            web.get("/api/events/{id}/clip.mp4", self._clip),
        ]

    async def _snapshot(self, request: web.Request) -> web.StreamResponse:
        return _whole(await self._path(request, "snapshot"))

    async def _clip(self, request: web.Request) -> web.StreamResponse:
        path = await self._path(request, "clip")
        span = await self._reader.read(request, lambda log: log.clip_span(request.match_info["id"]))
        if request.query.get("codec") == "h264":
            return await self._conversions.reply(request, path, span)
        return await self._cuts.reply(request, path, span) if span else _whole(path)

    async def _path(self, request: web.Request, kind: MediaKind) -> Path:
        event = await self._reader.event(request)
        path = self._site.events.archive.folder.media(event["id"], kind)
        if not event[kind] or not path.exists():
            raise web.HTTPNotFound(text=f"This event has no {kind}.")
        return path


class _Excerpts:
    """Makes excerpts in turn. The latest is kept, since a player asks for it in several ranges."""

    def __init__(self, turns: Turns, h264: bool) -> None:
        self._turns, self._h264 = turns, h264
        self._latest: tuple[Path | None, bytes] = None, b""

    async def reply(
        self, request: web.Request, path: Path, span: tuple[float, float] | None
    ) -> web.Response:
        from passerby.media.excerpts import excerpt  # the hub pays for PyAV only if asked

        if self._latest[0] != path:
            async with self._turns.take(request):
                if self._latest[0] != path:
                    self._latest = path, await asyncio.to_thread(excerpt, path, span, self._h264)
        return _in_range(request, self._latest[1])


def _whole(path: Path) -> web.FileResponse:
    """It is checked again at each use: a better snapshot may have come, or the event have gone."""
    return web.FileResponse(path, headers={"Cache-Control": "private, no-cache"})


def _in_range(request: web.Request, video: bytes) -> web.Response:
    """Browsers cannot seek, and Safari cannot play, without ranges."""
    try:
        start, stop, _ = request.http_range.indices(len(video))
    except ValueError:
        start = stop = 0
    if start >= stop:
        raise web.HTTPRequestRangeNotSatisfiable(headers={"Content-Range": f"bytes */{len(video)}"})
    response = web.Response(body=video[start:stop], content_type="video/mp4")
    response.headers["Accept-Ranges"] = "bytes"
    if "Range" in request.headers:
        response.set_status(206)
        response.headers["Content-Range"] = f"bytes {start}-{stop - 1}/{len(video)}"
    return response
