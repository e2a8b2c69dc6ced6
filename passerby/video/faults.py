"""Why a source gives no video, in plain words. FFmpeg's own text is never used: it has the URL."""

import errno
import socket
import ssl

import av

from passerby.config import address
from passerby.errors import InputError
from passerby.messages.status import Health, State

_REFUSED_LOGIN = "Check `username` and `password`"
_NO_ANSWER = "the camera did not answer in time. Check its address, its power and the network"
HUNG_UP = "the camera closed the connection. It may be restarting, or allow no more viewers"
_NO_STREAM = "what came back is not video. Check the port and the path"
_OWN_CERTIFICATE = "A certificate that the camera signed itself may need `ca_file` or `fingerprint`"
_BY_ERRNO = {
    errno.ECONNREFUSED: "the connection was refused. Check the port, and that streaming is on",
    errno.ECONNRESET: HUNG_UP,
    errno.EPIPE: HUNG_UP,
    errno.EHOSTUNREACH: "the camera cannot be reached. Check its address and its power",
    errno.ENETUNREACH: "there is no route to the camera's network. Check its address",
    errno.ETIMEDOUT: _NO_ANSWER,
    errno.EIO: f"the connection failed. Check the host name. {_OWN_CERTIFICATE}",
}
_LOCAL_BY_ERRNO = {
    errno.ENOENT: "it does not exist. Check the path",
    errno.EACCES: "permission to read it was denied. Check its owner and mode",
    errno.EBUSY: "another program is using it. Close that program",
    errno.ENODEV: "the device is gone. Check its cable",
    errno.EIO: "it could not be read. Check the disk or cable",
}
_STATUSES = {
    av.HTTPUnauthorizedError: 401,
    av.HTTPForbiddenError: 403,
    av.HTTPNotFoundError: 404,
    av.HTTPServerError: 500,
    av.HTTPError: 400,
}
NOT_VIDEO = "it is not a video, or is cut off before its first picture. Check that it plays"


class SourceError(InputError):
    """A source cannot be opened or read."""

    def __init__(self, source: str, reason: str, state: State = "offline") -> None:
        super().__init__(address.shown(source), reason, state)
        self.health = Health(state, f"{address.shown(source)}: {reason}.")

    def __str__(self) -> str:
        return self.health.reason


class UnavailableError(SourceError):
    """The server will not give what is at one path, though it may give others."""


def no_picture(source: str, waited_s: float) -> SourceError:
    return SourceError(source, f"no picture came in {waited_s:g} s. Check it, or allow more time")


def silence(source: str, waited_s: float) -> SourceError:
    reason = f"connected, but no video came for {waited_s:.0f} s. Check the network"
    return SourceError(source, reason, "stalled")


def untrusted(source: str) -> SourceError:
    reason = "a certificate could not be trusted, so nothing was sent to its host"
    return SourceError(source, f"{reason}. {_OWN_CERTIFICATE}")


def refusal(source: str, status: int) -> SourceError:
    """Returns what a status of HTTP or RTSP means. 400 and 500 stand for any of their kind."""
    if status in (401, 403):
        kind = SourceError if status == 401 else UnavailableError
        return kind(
            source, f"the camera refused the login ({status}). {_REFUSED_LOGIN}", "unauthorised"
        )
    if status == 404:
        reason = "the camera has no stream at that path (404). Check the path in its manual"
    elif status >= 500:
        reason = "the camera reported a fault of its own (5xx). It may allow no more viewers"
    else:
        reason = "the camera rejected the request (4xx). Check the path and `transport`"
    return UnavailableError(source, reason)


def explain(source: str, error: BaseException, timed_out: bool = False) -> SourceError:
    """Raise the result `from None`, so that the original stays out of tracebacks."""
    if address.kind(source) != "network":
        return SourceError(source, _LOCAL_BY_ERRNO.get(_errno(error), NOT_VIDEO))
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return refusal(source, status)
    while cause := error.__cause__ or error.__context__:  # The HTTP client wraps it many times.
        error = cause
    if isinstance(error, ssl.SSLCertVerificationError):
        return untrusted(source)
    if timed_out or isinstance(error, TimeoutError):  # To FFmpeg, a timeout is invalid data.
        reason = _NO_ANSWER
    elif isinstance(error, socket.gaierror):
        reason = "its host name is not known. Check the name, or use the camera's IP address"
    elif isinstance(error, ssl.SSLError):
        reason = "no TLS connection could be made. Check that this is the camera's port for TLS"
    elif isinstance(error, av.EOFError | ConnectionResetError):
        reason = HUNG_UP
    else:
        reason = _BY_ERRNO.get(_errno(error), _NO_STREAM)
    return SourceError(source, reason)


def _errno(error: BaseException) -> int:
    return abs(getattr(error, "errno", None) or 0)
