"""The HTTP paths of dashboards.history."""

from aiohttp import web

from dashboards.history.cameras import CamerasApi
from dashboards.history.events import EventsApi
from dashboards.site import Site


def routes(site: Site) -> list[web.AbstractRouteDef]:
    return [*EventsApi(site).routes(), *CamerasApi(site).routes()]
