"""What the site is and how it is doing, cut down to what the caller may see."""

from dataclasses import asdict

from aiohttp import web

from dashboards.server.access import public, rights
from dashboards.server.site import Site
from passerby.config.cameras import Camera
from passerby.messages.status import SiteStatus


@public
async def healthz(_request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


class StatusApi:
    def __init__(self, site: Site) -> None:
        self._site = site

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/healthz", healthz),
            web.get("/api/site", self._describe),
            web.get("/api/status", self._status),
            web.get("/metrics", self._metrics),
        ]

    async def _describe(self, request: web.Request) -> web.Response:
        caller, topology = rights(request), self._site.topology
        ice_servers = [
            {
                "urls": server.url,
                "username": server.username or "",
                "credential": server.password.get_secret_value() if server.password else "",
            }
            for server in topology.viewer.ice_servers
        ]
        cameras = [
            _describe_camera(name, camera)
            for name, camera in topology.cameras.items()
            if caller.sees(name)
        ]
        return web.json_response(
            {
                "name": topology.name,
                "time_zone": topology.time_zone,
                "user": caller.name,
                "admin": caller.admin,
                "reidentify": topology.reidentify,
                "cameras": cameras,
                "experts": list(topology.detectors),
                "rule": topology.fusion.rule,
                "ice_servers": ice_servers,
            }
        )

    async def _status(self, request: web.Request) -> web.Response:
        caller, status = rights(request), self._site.status()
        if caller.cameras is not None:  # nodes count other cameras, and problems may name them
            own = {name: camera for name, camera in status.cameras.items() if caller.sees(name)}
            status = SiteStatus(own, status.pools, (), (), *self._site.people.count(own))
        return web.json_response(asdict(status))

    async def _metrics(self, request: web.Request) -> web.Response:
        if rights(request).cameras is not None:
            raise web.HTTPForbidden(text="Metrics cover all cameras; this token is for only some.")
        content_type = "text/plain; version=0.0.4; charset=utf-8"
        return web.Response(body=self._site.metrics(), headers={"Content-Type": content_type})


def _describe_camera(name: str, camera: Camera) -> dict[str, object]:
    return {
        "name": name,
        "simulated": camera.source.startswith("sim://"),
        "substream": camera.detect_source is not None,
        **camera.model_dump(
            mode="json", include={"detect_fps", "zones", "lines", "masks", "floor"}
        ),
    }
