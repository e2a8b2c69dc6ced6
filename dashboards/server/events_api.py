"""The HTTP paths of dashboards.server.history."""

from aiohttp import web

from dashboards.server.history.cameras import CamerasApi
from dashboards.server.history.events import EventsApi
from dashboards.server.site import Site


def routes(site: Site) -> list[web.AbstractRouteDef]:
    return [*EventsApi(site).routes(), *CamerasApi(site).routes()]
