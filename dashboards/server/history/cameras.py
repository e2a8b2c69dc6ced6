"""Each camera's switches, heat map, and zones, lines and masks."""

from dataclasses import asdict

from aiohttp import web
from pydantic import StrictBool

from dashboards.server.access import rights
from dashboards.server.history.reader import Reader
from dashboards.server.history.requests import read_body, read_filter, stored
from dashboards.server.site import Site
from passerby.config.editing import PlaceChange, PlaceEdits, Places
from passerby.config.section import Section
from passerby.errors import InputError
from passerby.storage.heat import read_heat

_CAMERA = "/api/cameras/{camera:[^/]+}"


class _Changes(Section):
    paused: StrictBool = False
    notify: StrictBool = True


class CamerasApi:
    def __init__(self, site: Site, reader: Reader) -> None:
        self._site, self._reader = site, reader

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/api/switches", self._all_switches),
            web.get(f"{_CAMERA}/switches", self._switches),
            web.patch(f"{_CAMERA}/switches", self._switch),
            web.get(f"{_CAMERA}/heat", self._heat),
            web.patch(f"{_CAMERA}/places", self._places),
        ]

    def _camera(self, request: web.Request) -> str:
        if (name := request.match_info["camera"]) not in self._site.topology.cameras:
            raise web.HTTPNotFound(text="There is no such camera.")
        return name

    async def _all_switches(self, request: web.Request) -> web.Response:
        names = filter(rights(request).sees, self._site.topology.cameras)
        return web.json_response({name: asdict(self._site.events.switches(name)) for name in names})

    async def _switches(self, request: web.Request) -> web.Response:
        return web.json_response(asdict(self._site.events.switches(self._camera(request))))

    async def _switch(self, request: web.Request) -> web.Response:
        changes = (await read_body(request, _Changes)).model_dump(exclude_unset=True)
        switches = await stored(self._site.events.switch(self._camera(request), **changes))
        return web.json_response(asdict(switches))

    async def _heat(self, request: web.Request) -> web.Response:
        camera, archive = request.match_info["camera"], self._site.events.archive
        span_ms = read_filter(request, self._site, "since", "until").span_ms
        await stored(archive.save_heat())
        grid = await self._reader.read(request, lambda log: read_heat(log.db, camera, span_ms))
        return web.json_response({"seconds": grid.astype(float).round(1).tolist()})

    async def _places(self, request: web.Request) -> web.Response:
        name, edits = self._camera(request), await read_body(request, PlaceEdits)
        if not self._site.topology_path:
            raise web.HTTPConflict(
                text="This site has no topology file to save in. Write one with `passerby init`."
            )
        outcome = await self._site.apply(PlaceChange(name, edits))
        if outcome.refusal:
            raise InputError(outcome.refusal)
        camera = self._site.topology.cameras[self._camera(request)]
        places = camera.model_dump(mode="json", include={*Places.model_fields})
        return web.json_response(places | {"version": outcome.version})
