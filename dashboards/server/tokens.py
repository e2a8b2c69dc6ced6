"""The site's tokens, what each may do, and the cookies that stand for them."""

import hmac
import secrets
import time
from dataclasses import dataclass, field

from aiohttp import web

from dashboards.server.site import Site

COOKIE_LIFE_S = 30 * 24 * 3600


@dataclass(frozen=True)
class Rights:
    name: str
    admin: bool = False
    """May change things. Only the site's own token does."""
    cameras: frozenset[str] | None = None
    """None for all."""
    token: str = field(default="", repr=False)

    def sees(self, camera: str) -> bool:
        return self.cameras is None or camera in self.cameras

    def require(self, camera: str) -> None:
        if not self.sees(camera):
            raise web.HTTPForbidden(text="This token is not for that camera.")


class Tokens:
    """Follows the topology, so that removing a token from it ends that token's access."""

    def __init__(self, site: Site, token: str) -> None:
        self._site = site
        self._owner = Rights("owner", admin=True, token=token)

    def all(self) -> list[Rights]:
        named = [
            Rights(
                name,
                cameras=None if entry.cameras is None else frozenset(entry.cameras),
                token=entry.token.get_secret_value(),
            )
            for name, entry in self._site.topology.viewer.tokens.items()
        ]
        return [self._owner, *named]

    def for_token(self, token: str) -> Rights | None:
        return next((r for r in self.all() if token and _same(r.token, token)), None)

    def for_cookie(self, cookie: str) -> Rights | None:
        ticket, _, signature = cookie.rpartition(".")
        rights = next((r for r in self.all() if _same(_sign(r, ticket), signature)), None)
        expiry = ticket.partition(".")[0]
        return rights if rights and expiry.isdecimal() and time.time() < int(expiry) else None


def new_cookie(rights: Rights) -> str:
    """Returns a cookie that outlasts a restart. The token signs it, and is not in it."""
    ticket = f"{int(time.time()) + COOKIE_LIFE_S}.{secrets.token_urlsafe(16)}"
    return f"{ticket}.{_sign(rights, ticket)}"


def _sign(rights: Rights, ticket: str) -> str:
    return hmac.new(_encode(rights.token), _encode(ticket), "sha256").hexdigest()


def _same(a: str, b: str) -> bool:
    return hmac.compare_digest(_encode(a), _encode(b))


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")  # a header may hold any bytes
