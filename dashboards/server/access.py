"""The gate that every request passes. A route is closed unless its handler says otherwise."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from dashboards.server import cookie
from dashboards.server.site import Site
from dashboards.server.throttle import Throttle
from dashboards.server.tokens import Rights, Tokens

__all__ = ["RIGHTS", "Gate", "Rights", "changes_nothing", "public", "rights"]

RIGHTS = web.RequestKey("rights", Rights)
MAX_WAIT_S = 5.0
"""An attempt that would wait longer for its turn is refused unchecked."""

F = TypeVar("F", bound=Callable[..., object])


def rights(request: web.Request) -> Rights:
    """Returns what the caller may do."""
    return request[RIGHTS]


def public(handler: F) -> F:
    """Marks a handler that needs no token."""
    handler.public = True  # type: ignore[attr-defined]
    return handler


def changes_nothing(handler: F) -> F:
    """Marks a handler that read-only tokens may call although its method is not GET."""
    handler.changes_nothing = True  # type: ignore[attr-defined]
    return handler


class Gate:
    def __init__(self, site: Site, tokens: Tokens) -> None:
        self._site = site
        self._tokens = tokens
        self._throttle = Throttle()
        # These hold a random part, so they cannot be guesses, and need not queue behind a guesser.
        self._proven_cookies: deque[str] = deque(maxlen=1000)

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._check_origin(request)
        target = request.match_info.handler
        if getattr(target, "public", False):
            return await handler(request)
        caller = request[RIGHTS] = await self.identify(request)
        reads = request.method in ("GET", "HEAD") or getattr(target, "changes_nothing", False)
        if not (reads or caller.admin):
            raise web.HTTPForbidden(text="This token is read-only.")
        for camera in [*request.query.getall("camera", []), request.match_info.get("camera")]:
            if camera:
                caller.require(camera)
        return await handler(request)

    async def identify(self, request: web.Request) -> Rights:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return await self.check_token(request, token)
        if not (newest := cookie.newest(request)):
            raise _unauthorised("Send the site's token as 'Authorization: Bearer', or sign in.")
        caller = self._tokens.for_cookie(newest)
        if caller and newest in self._proven_cookies:
            return caller
        caller = await self._in_turn(request, caller)
        self._proven_cookies.append(newest)
        return caller

    async def check_token(self, request: web.Request, token: str) -> Rights:
        return await self._in_turn(request, self._tokens.for_token(token.strip()))

    def sign_in(self, request: web.Request, response: web.StreamResponse, caller: Rights) -> None:
        self._proven_cookies.append(made := cookie.make(caller.token))
        cookie.give(request, response, made)

    async def _in_turn(self, request: web.Request, caller: Rights | None) -> Rights:
        """Holds the verdict back while the address is serving a penalty."""
        address, now_s = request.remote or "", time.monotonic()
        wait_s = self._throttle.wait_s(address, now_s)
        if wait_s > MAX_WAIT_S:
            raise web.HTTPTooManyRequests(
                text="Too many wrong tokens. Wait a few seconds.",
                headers={"Retry-After": str(math.ceil(wait_s))},
            )
        if caller is None:
            self._throttle.fail(address, now_s)
        if wait_s:
            await asyncio.sleep(wait_s)
        if caller is None:
            raise _unauthorised("That token is not valid for this site.")
        return caller

    def _check_origin(self, request: web.Request) -> None:
        origin = request.headers.get("Origin")
        if origin is None or request.headers.get("Sec-Fetch-Site") == "same-origin":
            return
        listed = [listed.rstrip("/") for listed in self._site.topology.viewer.origins]
        if origin not in listed and origin.partition("://")[2] != request.host:
            raise web.HTTPForbidden(
                text="The request comes from another site. "
                "Behind a proxy, list the page's address in viewer.origins."
            )


def _unauthorised(text: str) -> web.HTTPUnauthorized:
    return web.HTTPUnauthorized(text=text, headers={"WWW-Authenticate": "Bearer"})
