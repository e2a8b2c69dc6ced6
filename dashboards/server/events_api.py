"""The HTTP paths of dashboards.server.history."""

from aiohttp import web

from dashboards.server.history.cameras import CamerasApi
from dashboards.server.history.events import EventsApi
from dashboards.server.history.media import MediaApi
from dashboards.server.history.people import PeopleApi
from dashboards.server.history.reader import Reader
from dashboards.server.site import Site


def routes(site: Site) -> list[web.AbstractRouteDef]:
    reader = Reader(site)
    apis = (
        EventsApi(site, reader),
        MediaApi(site, reader),
        CamerasApi(site, reader),
        PeopleApi(site, reader),
    )
    return [route for api in apis for route in api.routes()]
