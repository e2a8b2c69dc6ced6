"""Decides which certificate a camera must show, before anything is sent to it."""

import hashlib
import re
import socket
import ssl
from base64 import b64decode
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import certifi

from passerby.config import address
from passerby.config.cameras import Camera
from passerby.errors import PasserbyError
from passerby.video.faults import SourceError
from passerby.video.known_certificates import Remember

_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END")
_LEGACY_SERVER_CONNECT = 0x4  # Python names this option only from 3.12.


class Trust(NamedTuple):
    """What every connection to a host must show. With neither, any certificate will do."""

    fingerprint: str | None = None
    """This very certificate, whatever its names and dates."""
    authorities: str | None = None
    """A file of those who may have signed it, for the host's name."""

    def context(self) -> ssl.SSLContext:
        """Returns a context that checks the signature. It leaves the fingerprint to its user."""
        changed_s = Path(self.authorities).stat().st_mtime if self.authorities else 0
        return _context(self.authorities, changed_s)


def trust_for(url: str, camera: Camera, remember: Remember, timeout_s: float) -> Trust:
    """May shake hands with the host to see its certificate. Raises SourceError or OSError."""
    if camera.fingerprint:
        seen = _shown_by(url, timeout_s)
        if seen not in camera.fingerprint:
            raise _changed(url, seen, "is not the one that `fingerprint` names")
        with suppress(PasserbyError):  # It is remembered only so that the key can be removed.
            remember(_place(url), seen, True)
        return Trust(seen)
    if camera.verify_tls is False:
        return Trust()
    if camera.ca_file:
        listed, seen = _fingerprints_in(url, camera.ca_file), _shown_by(url, timeout_s)
        return Trust(seen) if seen in listed else Trust(authorities=str(camera.ca_file))
    if camera.verify_tls or not address.is_private(url):
        return Trust(authorities=certifi.where())
    seen = _shown_by(url, timeout_s)
    try:
        first = remember(_place(url), seen, False)
    except PasserbyError as error:
        raise SourceError(url, str(error)) from None
    if seen != first:
        raise _changed(url, seen, "has changed since it was first seen")
    return Trust(seen)


def connect(url: str, trust: Trust, timeout_s: float) -> ssl.SSLSocket:
    """Returns a connection whose certificate has passed. Raises OSError."""
    host, port = address.host_and_port(url)
    with socket.create_connection((host, port), timeout_s) as plain:
        connection = trust.context().wrap_socket(plain, server_hostname=host)
    if trust.fingerprint not in (None, _fingerprint(connection.getpeercert(True))):
        connection.close()
        raise ssl.SSLCertVerificationError("It is not the certificate that was expected.")
    return connection


@lru_cache(maxsize=4)
def _context(authorities: str | None, _changed_s: float) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authorities:
        context.load_verify_locations(authorities)
        return context
    # It checks nothing itself, and allows the old keys and protocols that cameras have.
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.options |= _LEGACY_SERVER_CONNECT
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context


def _shown_by(url: str, timeout_s: float) -> str:
    with connect(url, Trust(), timeout_s) as connection:
        return _fingerprint(connection.getpeercert(True))


def _fingerprint(certificate: bytes | None) -> str:
    return hashlib.sha256(certificate or b"").hexdigest()


def _fingerprints_in(url: str, path: Path) -> list[str]:
    try:
        found = [_fingerprint(b64decode(text)) for text in _PEM.findall(path.read_bytes())]
    except (OSError, ValueError):
        found = []
    if not found:
        cause = "holds no certificate in PEM form" if path.exists() else "does not exist"
        raise SourceError(url, f"`ca_file` {path} {cause}. Check the path")
    return found


def _place(url: str) -> str:
    return "{}_{}".format(*address.host_and_port(url))


def _changed(url: str, seen: str, how: str) -> SourceError:
    return SourceError(
        url,
        f"its certificate {how}, so no password was sent. If the camera was reset, renewed or "
        f"replaced, accept the new one by giving the camera `fingerprint: {seen}`",
    )
