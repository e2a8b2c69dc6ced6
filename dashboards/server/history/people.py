"""An event's person: their journey through the cameras, and visits that look like theirs."""

from functools import partial

from aiohttp import web

from dashboards.server.access import rights
from dashboards.server.history.reader import Reader
from dashboards.server.map_api import require_reidentify
from dashboards.server.site import Site
from passerby.storage.people import journey, similar

SIMILAR_VISITS = 24


class PeopleApi:
    def __init__(self, site: Site, reader: Reader) -> None:
        self._site, self._reader = site, reader

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/api/events/{id}/journey", self._journey),
            web.get("/api/events/{id}/similar", self._similar),
        ]

    async def _journey(self, request: web.Request) -> web.Response:
        require_reidentify(self._site)
        event = await self._reader.event(request)
        query = partial(journey, event=event, cameras=rights(request).cameras)
        return web.json_response({"events": await self._reader.read(request, query)})

    async def _similar(self, request: web.Request) -> web.Response:
        require_reidentify(self._site)
        event = await self._reader.event(request)
        query = partial(similar, event=event, cameras=rights(request).cameras, limit=SIMILAR_VISITS)
        if (visits := await self._reader.read(request, query)) is None:
            raise web.HTTPConflict(
                text="No appearance is stored for this event. Try a visit that the verifier saw."
            )
        return web.json_response({"events": visits})
