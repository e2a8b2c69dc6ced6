"""The map: the plan, the cameras' footprints and the people, of the cameras that a caller sees."""

import asyncio
from functools import lru_cache
from pathlib import Path

import numpy as np
from aiohttp import web
from PIL import Image, ImageOps

from dashboards.server.access import rights
from dashboards.server.site import Site
from passerby.config.loading import file_stamp
from passerby.messages.plan import FileStamp
from passerby.site.homography import project


def require_reidentify(site: Site) -> None:
    if not site.topology.reidentify:
        raise web.HTTPConflict(
            text="People are not followed across cameras. Remove `reidentify: false` to do so."
        )


class MapApi:
    def __init__(self, site: Site) -> None:
        self._site = site

    def routes(self) -> list[web.AbstractRouteDef]:
        return [web.get("/api/map", self._map), web.get("/api/map/image", self._image)]

    async def _map(self, request: web.Request) -> web.Response:
        require_reidentify(self._site)
        plan, site, sees = await self._plan(), self._site, rights(request).sees
        cameras = {name: each for name, each in site.status().cameras.items() if sees(name)}
        layout = site.people.layout(cameras)
        placed = layout.placements(site.topology.map.width_m if site.topology.map else 0)
        people = []
        for person, feet in site.people.feet(cameras).items():
            places = [project(placed[n].homography, *at) for n, at in feet.items() if n in placed]
            if known := list(filter(None, places)):
                at = np.median(known, axis=0).round(2).tolist()
                people.append({"person": person, "at": at, "cameras": list(feet)})
        described = {
            name: {
                "footprint": placed[name].footprint if name in placed else None,
                "measured": name in layout.metres,
                "overlaps": sorted(layout.neighbours.get(name, ())),
                "seeing": camera.people is not None,
            }
            for name, camera in cameras.items()
        }
        return web.json_response({"plan": plan, "cameras": described, "people": people})

    async def _image(self, _request: web.Request) -> web.StreamResponse:
        plan, settings = await self._plan(), self._site.topology.map
        if not plan or not settings or "problem" in plan:
            raise web.HTTPNotFound(text="There is no plan. Check `map.image`.")
        return web.FileResponse(settings.image)

    async def _plan(self) -> dict[str, object] | None:
        if not (plan := self._site.topology.map):
            return None
        return await asyncio.to_thread(
            lambda: _describe(plan.image, plan.width_m, file_stamp(plan.image))
        )


@lru_cache(maxsize=1)
def _describe(path: Path, width_m: float, stamp: FileStamp) -> dict[str, object]:
    try:
        with Image.open(path) as image:
            width, height = ImageOps.exif_transpose(image).size
    except (OSError, Image.DecompressionBombError):
        return {"problem": f"map.image: {path.name} cannot be read as a picture. Check the file."}
    address = f"api/map/image?{hash(stamp) % 10**8}"
    return {"image": address, "width_m": width_m, "height_m": width_m * height / width}
