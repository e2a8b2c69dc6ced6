"""The site's tokens, and what each may do."""

import hmac
from dataclasses import dataclass, field

from aiohttp import web

from dashboards.server.cookie import is_signed_by
from dashboards.server.site import Site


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
        return next((r for r in self.all() if is_signed_by(cookie, r.token)), None)


def _same(a: str, b: str) -> bool:
    return hmac.compare_digest(_encode(a), _encode(b))


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")  # a header may hold any bytes
