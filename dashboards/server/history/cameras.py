"""Each camera's switches, heat map, and zones, lines and masks."""

import asyncio
from dataclasses import asdict

from aiohttp import web
from pydantic import StrictBool

from dashboards.server.access import rights
from dashboards.server.history.requests import read_body, read_filter, stored
from dashboards.server.site import Site
from passerby.config.editing import PlaceEdits, save_places
from passerby.config.section import Section
from passerby.storage.heat import read_heat

RELOAD_POLLS = 20
_CAMERA = "/api/cameras/{camera:[^/]+}"


class _Changes(Section):
    paused: StrictBool = False
    notify: StrictBool = True


class CamerasApi:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._saving = asyncio.Lock()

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
        camera, events = request.match_info["camera"], self._site.events
        span_ms = read_filter(request, self._site, "since", "until").span_ms
        await stored(events.save_heat())
        grid = await stored(events.read(lambda log: read_heat(log.db, camera, span_ms)))
        return web.json_response({"seconds": grid.astype(float).round(1).tolist()})

    async def _places(self, request: web.Request) -> web.Response:
        name, edits = self._camera(request), await read_body(request, PlaceEdits)
        if not (path := self._site.topology_path):
            raise web.HTTPConflict(
                text="This site has no topology file to save in. Write one with `passerby init`."
            )
        async with self._saving:
            camera = await asyncio.to_thread(save_places, path, name, edits)
        for _ in range(RELOAD_POLLS):  # so that the page's next look at the site shows the edit
            if self._site.topology.cameras.get(name) == camera:
                break
            await asyncio.sleep(0.1)
        return web.json_response(camera.model_dump(mode="json", include={*PlaceEdits.model_fields}))
