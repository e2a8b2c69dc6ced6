"""The site's web server."""

import errno
from collections.abc import Sequence

from aiohttp import web

from dashboards.server import events_api
from dashboards.server.access import Gate, public
from dashboards.server.certificate import Certificate
from dashboards.server.live.api import LiveApi
from dashboards.server.live.broadcast import Broadcasts
from dashboards.server.map_api import MapApi
from dashboards.server.pages import Pages
from dashboards.server.replies import MAX_BODY_BYTES, add_headers, errors_as_json
from dashboards.server.site import Site
from dashboards.server.snapshots import Snapshots
from dashboards.server.status_api import StatusApi, healthz
from dashboards.server.tokens import Tokens
from passerby.errors import InputError
from passerby.messages.packets import Packet
from passerby.messages.records import Record

MAX_HEADER_BYTES = 32 * 1024
"""A browser sends the cookies of everything that has ever run on this host."""


class Viewer:
    """Serves the page, the live streams and the API. Use it from one event loop."""

    def __init__(self, site: Site, token: str) -> None:
        self._settings = site.topology.viewer
        self._certificate = Certificate(tls) if (tls := self._settings.tls) else None
        self._broadcasts = Broadcasts(site)
        tokens = Tokens(site, token)
        gate = Gate(site, tokens)
        self._live = LiveApi(site, tokens, self._broadcasts)
        routes = [
            *Pages(gate, on_visit=self._live.prepare).routes(),
            *StatusApi(site).routes(),
            *self._live.routes(),
            *Snapshots(self._broadcasts).routes(),
            *MapApi(site).routes(),
            *events_api.routes(site),
        ]
        self.app = web.Application(
            middlewares=[errors_as_json, gate.guard], client_max_size=MAX_BODY_BYTES
        )
        self.app.on_response_prepare.append(add_headers)
        self._mount(routes)
        self._runner = web.AppRunner(
            self.app,
            access_log=None,  # the sign-in link has the token in it
            max_field_size=MAX_HEADER_BYTES,
            shutdown_timeout=0.5,
        )

    @property
    def problem(self) -> str | None:
        return self._certificate.problem if self._certificate else None

    async def start(self) -> str:
        """Starts listening, and returns the base URL, which has no closing slash."""
        host, port, tls = self._settings.host, self._settings.port, self._settings.tls
        context = self._certificate.context if self._certificate else None
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, host, port, ssl_context=context).start()
        except OSError as error:
            await self._runner.cleanup()
            raise InputError(_cannot_listen(host, port, error)) from None
        self._live.listening_on = [address[0] for address in self._runner.addresses]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        host = f"[{host}]" if ":" in host else host
        port = self._runner.addresses[0][1]
        return f"{'https' if tls else 'http'}://{host}:{port}{self._settings.prefix}"

    async def stop(self) -> None:
        await self._live.close()
        await self._runner.cleanup()
        self._broadcasts.close()

    def show_records(self, camera: str, records: Sequence[Record]) -> None:
        self._broadcasts.add_records(camera, records)

    def show_packets(self, camera: str, stream: str, packets: Sequence[Packet]) -> None:
        self._broadcasts.add_packets(camera, stream, packets)

    def _mount(self, routes: list[web.AbstractRouteDef]) -> None:
        prefix = self._settings.prefix
        if not prefix:
            self.app.add_routes(routes)
            return

        @public
        async def to_page(request: web.Request) -> web.Response:
            query = request.rel_url.raw_query_string
            raise web.HTTPFound(f"{prefix.rpartition('/')[2]}/?{query}".rstrip("?"))

        @public
        async def elsewhere(_request: web.Request) -> web.Response:
            raise web.HTTPNotFound(
                text=f"The page is under {prefix}/. Behind a proxy, pass that path on, "
                "or remove viewer.prefix."
            )

        self.app.add_routes(
            [web.get("/healthz", healthz), web.get(prefix, to_page), web.get("/", elsewhere)]
        )
        under_prefix = web.Application()
        under_prefix.add_routes(routes)
        self.app.add_subapp(prefix, under_prefix)


def _cannot_listen(host: str, port: int, error: OSError) -> str:
    if error.errno == errno.EADDRINUSE:
        return f"viewer.port: port {port} is in use. Stop what holds it, or pass --port."
    if error.errno == errno.EACCES:
        return f"viewer.port: this user may not open port {port}. Choose one above 1023."
    return f"viewer.host: {host} is not an address of this machine. Use 127.0.0.1 or 0.0.0.0."
