"""What kind of source a text names, and how to speak of it without giving away a secret."""

import re
from ipaddress import ip_address
from os.path import lexists
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from passerby.config.section import resolve

Kind = Literal["network", "webcam", "simulated", "file"]

NETWORK_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps")
SCENES = ("plaza", "lobby", "street", "empty", "court-south", "court-east", "court-west", "hall")

_PRIVATE_ENDINGS = (".local", ".lan", ".home", ".home.arpa", ".internal", ".localhost")
_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443, "rtmp": 1935, "rtmps": 443}
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^/?#]*)(.*)", re.DOTALL)
_HOST_AND_PORT = re.compile(r"(\[[0-9A-Fa-f:.%\w]+\]|[\w.-]+)(?::(\d{1,5}))?")
_URL_IN_TEXT = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,15}://\S*[^\s'\",.;:)\]]")
_MISTYPED_URL = re.compile(
    rf"({'|'.join(NETWORK_SCHEMES)}):|.*://"
    r"|[^/\s]+:[^/\s]+@[\w.-]+"  # a login
    r"|(\d{1,3}(\.\d{1,3}){3}|[\w.-]+:\d{1,5})(/|$)",  # an IPv4 address, or a host and port
    re.IGNORECASE,
)


def scheme(source: str) -> str:
    url = _URL.fullmatch(source)
    return url[1].lower() if url else ""


def kind(source: str) -> Kind:
    if scheme(source) == "sim":
        return "simulated"
    if scheme(source) == "webcam" or source.startswith(("/dev/video", "/dev/v4l/")):
        return "webcam"
    return "network" if scheme(source) else "file"


def host_and_port(source: str) -> tuple[str, int]:
    """Returns where a network source is. Raises ValueError."""
    url = urlsplit(without_login(source))
    return url.hostname or "", url.port or _PORTS[url.scheme]


def is_private(source: str) -> bool:
    """Whether a network source's host is on a private network, going by its name alone."""
    url = _URL.fullmatch(source)
    place = url and _HOST_AND_PORT.fullmatch(url[2].rpartition("@")[2])
    host = place[1].strip("[]").rstrip(".").lower() if place else ""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_ENDINGS)


def normalise(source: str, folder: Path) -> str:
    """Checks a source as typed, and makes a file's path absolute. Raises ValueError."""
    source = source.strip()
    if not source or not source.isprintable():
        raise ValueError("is empty, or has a line break or control character in it")
    if source.isdecimal() and not resolve(source, folder).exists():
        return f"webcam://{int(source)}"
    url = _URL.fullmatch(source.removeprefix("file://"))
    if not url:
        if _MISTYPED_URL.match(source.removeprefix("file://")) and not lexists(folder / source):
            raise ValueError("looks like an address, which must start with rtsp:// or http://")
        return str(resolve(source.removeprefix("file://"), folder))
    source = url[1].lower() + source[len(url[1]) :]
    if kind(source) == "simulated":
        simulation(source)
    elif kind(source) == "network":
        _check_network(scheme(source), url[2], url[3])
    return source


def _check_network(protocol: str, authority: str, rest: str) -> None:
    if protocol not in NETWORK_SCHEMES:
        known = ", ".join((*NETWORK_SCHEMES, "webcam", "sim"))
        raise ValueError(f"{protocol}:// is not a kind of source. Use one of {known}")
    place = _HOST_AND_PORT.fullmatch(authority.rpartition("@")[2])
    if "@" in rest and ("@" in authority or not place):
        raise ValueError(
            "seems to hold a password with / ? or # in it. "
            "Give the login as `username:` and `password:` beside the source"
        )
    if not place or int(place[2] or 0) > 65535:
        raise ValueError("needs a host name or IP address after //, and a port of at most 65535")


def simulation(source: str) -> tuple[str, float | None]:
    """Returns the scene of `sim://SCENE?seconds=N`, and its length if given. Raises ValueError."""
    scene, _, query = source.removeprefix("sim://").partition("?")
    scene = scene.rstrip("/")
    if scene not in SCENES:
        raise ValueError(f"there is no simulated scene {scene!r}. Use one of {', '.join(SCENES)}")
    if not query:
        return scene, None
    seconds = dict(parse_qsl(query)).get("seconds", "")
    if not re.fullmatch(r"\d+(\.\d+)?", seconds) or not float(seconds):
        raise ValueError(f"a simulated scene takes only a length, as in sim://{scene}?seconds=10")
    return scene, float(seconds)


def shown(source: str) -> str:
    """Returns a file's path, or an address cut down to its scheme, host and port."""
    url = _URL.fullmatch(source)
    if not url or kind(source) != "network":
        return source
    place = url[2].rpartition("@")[2]
    # With an @ further on, what looks like the host may be a piece of the password.
    certain = "@" not in url[3] and _HOST_AND_PORT.fullmatch(place)
    return f"{url[1]}://{place if certain else '…'}"


def redact(text: str) -> str:
    """Returns the text with each address in it cut down as by `shown`."""
    return _URL_IN_TEXT.sub(lambda url: shown(url[0]), text) if "://" in text else text


def with_login(source: str, username: str | None, password: str | None) -> str:
    """Returns the address with the login in it. What is given here replaces what it held."""
    url = _URL.fullmatch(source)
    if not url or (username is None and password is None):
        return source
    login, _, place = url[2].rpartition("@")
    own_name, _, own_password = login.partition(":")
    # FFmpeg keeps 127 characters of an RTSP login, so escape no more than it needs.
    plain = "!$&'()*+,;="
    name = own_name if username is None else quote(username, safe=plain)
    secret = own_password if password is None else quote(password, safe=plain + ":")
    return f"{url[1]}://{name}:{secret}@{place}{url[3]}"


def without_login(source: str) -> str:
    url = _URL.fullmatch(source)
    return f"{url[1]}://{url[2].rpartition('@')[2]}{url[3]}" if url else source


def login(source: str) -> tuple[str, str] | None:
    """Returns the user name and the password in an address, if it has them."""
    url = _URL.fullmatch(source)
    if not url or "@" not in url[2]:
        return None
    name, _, password = url[2].rpartition("@")[0].partition(":")
    return unquote(name), unquote(password)


def relayed(source: str, port: int) -> str:
    """Returns an rtsps:// or rtmps:// address as it is reached in the clear, through loopback."""
    url = _URL.fullmatch(source)
    assert url
    own_login, at, _ = url[2].rpartition("@")
    return f"{url[1].removesuffix('s')}://{own_login}{at}127.0.0.1:{port}{url[3]}"
