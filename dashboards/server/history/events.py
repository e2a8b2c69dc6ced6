"""Stored events: pages, exports, counts, stars and deletion."""

from dataclasses import replace
from datetime import tzinfo
from functools import partial

from aiohttp import web
from pydantic import StrictBool

from dashboards.server.access import rights
from dashboards.server.history.reader import Reader
from dashboards.server.history.requests import FILTERS, read_body, read_filter, stored, time_zone
from dashboards.server.site import Site
from passerby.config.section import Section
from passerby.errors import InputError
from passerby.messages.records import iso_time
from passerby.storage.export import Format, export
from passerby.storage.filters import Filter
from passerby.storage.queries import EventLog
from passerby.storage.sharing import sharing_video
from passerby.storage.times import read_time

PAGE, LARGEST_PAGE = 100, 1000
COUNTS_SINCE = "24h"
_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8"}


class _Star(Section):
    starred: StrictBool


class EventsApi:
    def __init__(self, site: Site, reader: Reader) -> None:
        self._site, self._read, self._event = site, reader.read, reader.event

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/api/events", self._list),
            web.get("/api/events.{format:csv|jsonl}", self._export),
            web.get("/api/events/{id}", self._one),
            web.patch("/api/events/{id}", self._star),
            web.delete("/api/events/{id}", self._delete),
            web.get("/api/events/{id}/shared", self._shared),
            web.get("/api/counts", self._counts),
            web.get("/api/history", self._choices),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        wanted = read_filter(request, self._site, *FILTERS, "limit", "cursor")
        limit, cursor = request.query.get("limit", str(PAGE)), request.query.get("cursor")
        if not (limit.isdecimal() and len(limit) < 20 and int(limit) > 0):
            raise InputError(f"limit: give a whole number from 1 to {LARGEST_PAGE}.")
        page = await self._read(
            request, lambda log: log.page(wanted, min(int(limit), LARGEST_PAGE), cursor)
        )
        return web.json_response({"events": page.events, "next": page.next})

    async def _export(self, request: web.Request) -> web.StreamResponse:
        wanted = read_filter(request, self._site, *FILTERS)
        format: Format = "csv" if request.match_info["format"] == "csv" else "jsonl"
        page = partial(_export_page, wanted, format, time_zone(self._site))
        text, cursor = await self._read(request, partial(page, None))
        response = web.StreamResponse(
            headers={
                "Content-Type": _TYPES[format],
                "Content-Disposition": f'attachment; filename="events.{format}"',
            }
        )
        await response.prepare(request)
        await response.write(text)
        while cursor:
            text, cursor = await self._read(request, partial(page, cursor))
            await response.write(text)
        return response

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

    async def _shared(self, request: web.Request) -> web.Response:
        query = partial(sharing_video, event=await self._event(request))
        return web.json_response({"events": await self._read(request, query)})

    async def _counts(self, request: web.Request) -> web.Response:
        wanted, zone = read_filter(request, self._site, *FILTERS), time_zone(self._site)
        if wanted.since_s is None and wanted.until_s is None:
            wanted = replace(wanted, since_s=read_time("since", COUNTS_SINCE, zone))
        hours, earlier = await self._read(
            request, lambda log: (log.counts(wanted, zone), log.count_earlier(wanted))
        )
        since = iso_time(max(wanted.since_s, 0)) if wanted.since_s else None
        return web.json_response({"since": since, "hours": hours, "earlier": earlier})

    async def _choices(self, request: web.Request) -> web.Response:
        """Returns what the page's filters can offer, names that only old events carry included."""
        caller, topology = rights(request), self._site.topology
        cameras, zones = await self._read(request, lambda log: (log.cameras(), log.zones()))
        own = [camera for name, camera in topology.cameras.items() if caller.sees(name)]
        places = {name for camera in own for name in (*camera.zones, *camera.lines)}
        return web.json_response(
            {
                "cameras": list(filter(caller.sees, dict.fromkeys([*topology.cameras, *cameras]))),
                "zones": sorted(places.union(zones if caller.cameras is None else ())),
                "time_zone": topology.time_zone,
            }
        )


def _export_page(
    wanted: Filter, format: Format, zone: tzinfo | None, cursor: str | None, log: EventLog
) -> tuple[bytes, str | None]:
    page = log.page(wanted, LARGEST_PAGE, cursor, oldest_first=True)
    return export(page.events, format, zone, header=not cursor).encode(), page.next
