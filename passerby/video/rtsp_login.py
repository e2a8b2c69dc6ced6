"""Tells a wrong password from a kind of login that FFmpeg does not have."""

import re
import socket
from contextlib import suppress

from passerby.config import address
from passerby.video import tls
from passerby.video.faults import SourceError

_TIMEOUT_S = 3.0
_MAX_HEADER_LINES = 100
_MAX_LINE_BYTES = 4096
_ALGORITHM = re.compile(rb'(?i)www-authenticate:\s*digest\b.*\balgorithm="?(SHA[\w-]{0,16})')


def check_digest(source: str, trust: tls.Trust | None) -> None:
    """Asks a camera that refused the login which kinds it takes. No password is sent.

    FFmpeg knows only MD5 digests, and of several challenges it answers only the last.
    """
    with suppress(OSError):
        digests = [line for line in _headers(source, trust) if b"digest " in line.lower()]
        if digests and (other := _ALGORITHM.match(digests[-1])):
            reason = (
                f"the camera asks for a {other[1].decode()} digest login, which FFmpeg cannot make "
                "over RTSP. In the camera's security settings, set the RTSP digest algorithm to MD5"
            )
            raise SourceError(source, reason, "unauthorised") from None


def _headers(source: str, trust: tls.Trust | None) -> list[bytes]:
    connection = (
        tls.connect(source, trust, _TIMEOUT_S)
        if trust
        else socket.create_connection(address.host_and_port(source), _TIMEOUT_S)
    )
    with connection, connection.makefile("rb") as reply:
        url = address.without_login(source)
        connection.sendall(f"DESCRIBE {url} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
        lines: list[bytes] = []
        while len(lines) < _MAX_HEADER_LINES and (line := reply.readline(_MAX_LINE_BYTES).strip()):
            lines.append(line)
        return lines
