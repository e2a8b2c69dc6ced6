"""The `viewer` section."""

import re
import ssl
from ipaddress import ip_address
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    IPvAnyAddress,
    SecretStr,
    field_validator,
    model_validator,
)

from passerby.config.section import LocalPath, Name, Section
from passerby.errors import InputError

Port = Annotated[int, Field(ge=1, le=65535)]


def _shaped(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


Origin = Annotated[
    str, _shaped(r"https?://[^/\s]+/?", "write only the scheme and host: https://example.org")
]
IceUrl = Annotated[
    str,
    _shaped(
        r"stun:[\w.-]+(:\d+)?|turns?:[\w.-]+(:\d+)?(\?transport=(udp|tcp))?",
        "write stun:HOST:PORT, turn:HOST:PORT or turns:HOST:PORT",
    ),
]
Prefix = Annotated[
    str,
    AfterValidator(lambda path: f"/{path.strip('/')}".rstrip("/")),
    _shaped(r"(?a)(/[\w~-][\w.~-]*)*", "write a path such as /cameras, with no spaces or signs"),
]


class Token(Section):
    """A read-only token."""

    token: SecretStr = Field(min_length=16, max_length=1000)
    """At least 16 characters. Keep it in an environment variable."""
    cameras: tuple[Name, ...] | None = None
    """The cameras that it may see; by default, all."""


class Tls(Section):
    certificate: LocalPath
    """A PEM file, with any intermediate certificates after the server's own."""
    key: LocalPath
    """Its private key, as an unencrypted PEM file."""

    def context(self) -> ssl.SSLContext:
        """Loads both files as they are now. Raises InputError if they cannot be used."""
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise InputError(
                f"viewer.tls: cannot use {self.certificate} with {self.key} ({error.strerror}). "
                "Give a PEM certificate and its unencrypted key."
            ) from None
        return context


class IceServer(Section):
    url: IceUrl
    """stun:HOST:PORT, turn:HOST:PORT or turns:HOST:PORT."""
    username: str | None = None
    """The login, for a TURN server."""
    password: SecretStr | None = None
    """Every viewer's browser is given it."""


class ViewerSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on; 0.0.0.0 opens the page to the network."""
    port: int = Field(8080, ge=0, le=65535)
    """0 takes any free port."""
    prefix: Prefix = ""
    """A path to serve everything under, such as /cameras."""
    tls: Tls | None = None
    """Serves HTTPS in place of HTTP."""
    origins: tuple[Origin, ...] = ()
    """The page's public addresses, where a proxy hides them: https://example.org."""
    tokens: dict[Name, Token] = Field({})
    """Read-only tokens, by a name of your choice."""
    max_viewers: int = Field(32, ge=1, le=1000)
    """Pages that may play video at once."""
    udp_ports: tuple[Port, Port] | None = None
    """The first and last port for WebRTC, which takes one for each page."""
    public_address: IPvAnyAddress | None = None
    """Where browsers reach those ports, if a router or container forwards them."""
    ice_servers: tuple[IceServer, ...] = ()
    """STUN and TURN servers, for WebRTC through a NAT. None is used unless listed."""

    def require_unlike(self, own_token: str) -> None:
        """Raises InputError if a read-only token is the site's own, which may do everything."""
        for name, named in self.tokens.items():
            if named.token.get_secret_value() == own_token:
                raise InputError(
                    f"viewer.tokens.{name}: this is the site's own token, which may do everything. "
                    "Give it another."
                )

    @field_validator("udp_ports")
    @classmethod
    def _rising(cls, ports: tuple[int, int] | None) -> tuple[int, int] | None:
        if ports and ports[0] > ports[1]:
            raise ValueError(f"the lower port comes first. Write [{ports[1]}, {ports[0]}]")
        return ports

    @field_validator("tokens")
    @classmethod
    def _distinct(cls, tokens: dict[str, Token]) -> dict[str, Token]:
        if len({named.token for named in tokens.values()}) < len(tokens):
            raise ValueError("two names have the same token. Give each its own")
        return tokens

    @model_validator(mode="after")
    def _loopback_stays_private(self) -> Self:
        if (self.ice_servers or self.public_address) and is_loopback(self.host):
            raise ValueError(
                "ice_servers and public_address reach beyond this machine, but host is loopback. "
                "Remove them, or set host to 0.0.0.0"
            )
        return self


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
