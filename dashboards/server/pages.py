"""The page, its files, and signing in and out."""

import html
import re
import secrets
from collections.abc import Callable
from pathlib import Path
from string import Template
from urllib.parse import unquote

from aiohttp import web

from dashboards.server import cookie
from dashboards.server.access import Gate, changes_nothing, public
from dashboards.server.replies import POLICY

STATIC = Path(__file__).parents[1] / "static"
_LOGIN = Path(__file__).with_name("login.html")


class Pages:
    """Redirects are relative, so that they hold under any prefix and behind any proxy."""

    def __init__(self, gate: Gate, on_visit: Callable[[], None]) -> None:
        self._gate = gate
        self._on_visit = on_visit

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/", self._home),
            web.get("/login", self._login_form),
            web.post("/login", self._login),
            web.post("/logout", self._logout),
            web.static("/static", STATIC),
        ]

    @public
    async def _home(self, request: web.Request) -> web.StreamResponse:
        """Checks the caller itself, in order to refuse with a form and not with JSON."""
        if "token" in request.query:
            return await self._sign_in(request, request.query["token"])
        try:
            await self._gate.identify(request)
        except web.HTTPError as refusal:
            return _login_page("", refusal)
        self._on_visit()
        return web.FileResponse(STATIC / "index.html")

    @public
    async def _login_form(self, _request: web.Request) -> web.Response:
        return _login_page("")

    @public
    async def _login(self, request: web.Request) -> web.Response:
        try:
            form = await request.post()
        except (ValueError, LookupError):
            raise web.HTTPBadRequest(text="Send the token as a form field, in UTF-8.") from None
        return await self._sign_in(request, _token_in(str(form.get("token", ""))))

    @changes_nothing
    async def _logout(self, request: web.Request) -> web.Response:
        response = _see_other("login")
        cookie.give(request, response, cookie.make(None))
        return response

    async def _sign_in(self, request: web.Request, token: str) -> web.Response:
        try:
            caller = await self._gate.check_token(request, token)
        except web.HTTPError as refusal:
            return _login_page(refusal.text or "", refusal)
        rest = request.rel_url.without_query_params("token").raw_query_string
        response = _see_other(f"./?{rest}".rstrip("?"))  # the token leaves the address bar
        self._gate.sign_in(request, response, caller)
        return response


def _token_in(pasted: str) -> str:
    """Returns the token, whether it was pasted alone or in the link that holds it."""
    link = re.search(r"https?://\S*[?&]token=([^&#\s]+)", pasted)
    return unquote(link[1]) if link else pasted


def _see_other(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})


def _login_page(problem: str, refusal: web.HTTPError | None = None) -> web.Response:
    """Returns one file with its style and script inside, since all of /static needs the token."""
    nonce = secrets.token_urlsafe()
    page = Template(_LOGIN.read_text("utf-8")).substitute(problem=html.escape(problem), nonce=nonce)
    inline = f"'nonce-{nonce}'"
    headers = {
        **(refusal.headers if refusal else {}),
        "Content-Type": "text/html; charset=utf-8",
        "Content-Security-Policy": f"{POLICY}; style-src {inline}; script-src {inline}",
    }
    return web.Response(text=page, status=refusal.status if refusal else 200, headers=headers)
