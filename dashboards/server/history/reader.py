"""Reads the store on behalf of requests."""

from collections.abc import Callable
from typing import TypeVar

from aiohttp import web

from dashboards.server.access import rights
from dashboards.server.history.requests import stored
from dashboards.server.site import Site
from dashboards.server.turns import Turns
from passerby.storage.queries import EventLog, Stored

T = TypeVar("T")

MAX_WAITING = 256
"""Through an HTTP/2 proxy, a page asks for all its thumbnails at once."""


class Reader:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._turns = Turns("searches", MAX_WAITING)

    async def read(self, request: web.Request, query: Callable[[EventLog], T]) -> T:
        async with self._turns.take(request):
            return await stored(self._site.events.archive.read(query))

    async def event(self, request: web.Request) -> Stored:
        """Returns the event that the path names, if the caller may see it."""
        event = await self.read(request, lambda log: log.get(request.match_info["id"]))
        if not event or not rights(request).sees(event["camera"]):
            raise web.HTTPNotFound(text="There is no such event. It may have been deleted.")
        return event
