"""Stored events: pages, exports, counts, media, stars and deletion."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import TypeVar

from aiohttp import web
from pydantic import StrictBool

from dashboards.server.access import rights
from dashboards.server.history.requests import FILTERS, read_body, read_filter, stored, time_zone
from dashboards.server.site import Site
from passerby.config.section import Section
from passerby.errors import InputError
from passerby.messages.events import MediaKind
from passerby.messages.records import iso_time
from passerby.storage.export import Format, export
from passerby.storage.queries import EventLog, Filter, Stored
from passerby.storage.times import read_time

T = TypeVar("T")

PAGE, LARGEST_PAGE = 100, 1000
COUNTS_SINCE = "24h"
_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8"}


class _Star(Section):
    starred: StrictBool


class EventsApi:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._cutting = asyncio.Lock()  # one core at most, however many ask
        self._latest: tuple[object, bytes] = None, b""

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/api/events", self._list),
            web.get("/api/events.{format:csv|jsonl}", self._export),
            web.get("/api/events/{id}", self._one),
            web.patch("/api/events/{id}", self._star),
            web.delete("/api/events/{id}", self._delete),
            web.get("/api/events/{id}/snapshot.jpg", self._snapshot),
            web.get("/api/events/{id}/clip.mp4", self._clip),
            web.get("/api/counts", self._counts),
            web.get("/api/history", self._choices),
        ]

    async def _read(self, query: Callable[[EventLog], T]) -> T:
        return await stored(self._site.events.archive.read(query))

    async def _list(self, request: web.Request) -> web.Response:
        wanted = read_filter(request, self._site, *FILTERS, "starred", "limit", "cursor")
        limit, cursor = request.query.get("limit", str(PAGE)), request.query.get("cursor")
        if not (limit.isdecimal() and len(limit) < 20 and int(limit) > 0):
            raise InputError(f"limit: give a whole number from 1 to {LARGEST_PAGE}.")
        page = await self._read(lambda log: log.page(wanted, min(int(limit), LARGEST_PAGE), cursor))
        return web.json_response({"events": page.events, "next": page.next})

    async def _export(self, request: web.Request) -> web.StreamResponse:
        wanted = read_filter(request, self._site, *FILTERS, "starred")
        format: Format = "csv" if request.match_info["format"] == "csv" else "jsonl"
        page = partial(_export_page, wanted, format, time_zone(self._site))
        text, cursor = await self._read(partial(page, None))
        response = web.StreamResponse(
            headers={
                "Content-Type": _TYPES[format],
                "Content-Disposition": f'attachment; filename="events.{format}"',
            }
        )
        await response.prepare(request)
        await response.write(text)
        while cursor:
            text, cursor = await self._read(partial(page, cursor))
            await response.write(text)
        return response

    async def _event(self, request: web.Request) -> Stored:
        event = await self._read(lambda log: log.get(request.match_info["id"]))
        if not event or not rights(request).sees(event["camera"]):
            raise web.HTTPNotFound(text="There is no such event. It may have been deleted.")
        return event

    async def _one(self, request: web.Request) -> web.Response:
        return web.json_response(await self._event(request))

    async def _star(self, request: web.Request) -> web.Response:
        event, body = await self._event(request), await read_body(request, _Star)
        await stored(
            self._site.events.archive.write(lambda store: store.star(event["id"], body.starred))
        )
        return web.json_response(event | {"starred": body.starred})

    async def _delete(self, request: web.Request) -> web.Response:
        await stored(self._site.events.delete(await self._event(request)))
        return web.Response(status=204)

    async def _snapshot(self, request: web.Request) -> web.StreamResponse:
        return await self._file(request, "snapshot")

    async def _clip(self, request: web.Request) -> web.StreamResponse:
        return await self._file(request, "clip")

    async def _file(self, request: web.Request, kind: MediaKind) -> web.StreamResponse:
        event = await self._event(request)
        path = self._site.events.archive.folder.media(event["id"], kind)
        if not event[kind] or not path.exists():
            raise web.HTTPNotFound(text=f"This event has no {kind}.")
        if kind == "clip":
            span = await self._read(lambda log: log.clip_span(event["id"]))
            if (h264 := request.query.get("codec") == "h264") or span:
                return _in_range(request, await self._excerpt(path, span, h264))
        # Checked again at each use: a better snapshot may have come, or the event have gone.
        return web.FileResponse(path, headers={"Cache-Control": "private, no-cache"})

    async def _excerpt(self, path: Path, span: tuple[float, float] | None, h264: bool) -> bytes:
        """The latest is kept, since a player asks for one clip in several ranges."""
        from passerby.media.excerpts import excerpt  # the hub pays for PyAV only if asked

        async with self._cutting:
            if self._latest[0] != (path, h264):
                self._latest = (path, h264), await asyncio.to_thread(excerpt, path, span, h264)
            return self._latest[1]

    async def _counts(self, request: web.Request) -> web.Response:
        wanted, zone = read_filter(request, self._site, *FILTERS), time_zone(self._site)
        if wanted.since_s is None and wanted.until_s is None:
            wanted = replace(wanted, since_s=read_time("since", COUNTS_SINCE, zone))
        hours = await self._read(lambda log: log.counts(wanted, zone))
        since = iso_time(max(wanted.since_s, 0)) if wanted.since_s else None
        return web.json_response({"since": since, "hours": hours})

    async def _choices(self, request: web.Request) -> web.Response:
        """Returns what the page's filters can offer, names that only old events carry included."""
        caller, topology = rights(request), self._site.topology
        cameras, zones = await self._read(lambda log: (log.cameras(), log.zones()))
        own = [camera for name, camera in topology.cameras.items() if caller.sees(name)]
        places = {name for camera in own for name in (*camera.zones, *camera.lines)}
        return web.json_response(
            {
                "cameras": list(filter(caller.sees, dict.fromkeys([*topology.cameras, *cameras]))),
                "zones": sorted(places.union(zones if caller.cameras is None else ())),
                "time_zone": topology.time_zone,
            }
        )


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


def _export_page(
    wanted: Filter, format: Format, zone: tzinfo | None, cursor: str | None, log: EventLog
) -> tuple[bytes, str | None]:
    page = log.page(wanted, LARGEST_PAGE, cursor, oldest_first=True)
    return export(page.events, format, zone, header=not cursor).encode(), page.next
