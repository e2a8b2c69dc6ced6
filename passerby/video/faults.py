"""Why a source gives no video, in plain words. FFmpeg's own text is never used: it has the URL."""

import errno

import av

from passerby.config import address
from passerby.errors import InputError
from passerby.messages.status import Health, State

_REFUSED_LOGIN = "Check `username` and `password`"
_NO_ANSWER = "the camera did not answer in time. Check its address, its power and the network"
_HUNG_UP = "the camera closed the connection. It may be restarting, or allow no more viewers"
_BY_ERRNO = {
    errno.ECONNREFUSED: "the connection was refused. Check the port, and that streaming is on",
    errno.ECONNRESET: _HUNG_UP,
    errno.EPIPE: _HUNG_UP,
    errno.EHOSTUNREACH: "the camera cannot be reached. Check its address and its power",
    errno.ENETUNREACH: "there is no route to the camera's network. Check its address",
    errno.ETIMEDOUT: _NO_ANSWER,
    errno.EIO: (
        "the connection failed. Check the host name. With TLS, a certificate that the camera "
        "signed itself may need `ca_file`, or `verify_tls: false`"
    ),
}
_LOCAL_BY_ERRNO = {
    errno.ENOENT: "it does not exist. Check the path",
    errno.EACCES: "permission to read it was denied. Check its owner and mode",
    errno.EBUSY: "another program is using it. Close that program",
    errno.ENODEV: "the device is gone. Check its cable",
    errno.EIO: "it could not be read. Check the disk or cable",
}
NOT_VIDEO = "it is not a video, or is cut off before its first picture. Check that it plays"


class SourceError(InputError):
    """A source cannot be opened or read."""

    def __init__(self, source: str, reason: str, state: State = "offline") -> None:
        super().__init__(address.shown(source), reason, state)
        self.health = Health(state, f"{address.shown(source)}: {reason}.")

    def __str__(self) -> str:
        return self.health.reason


def no_picture(source: str, waited_s: float) -> SourceError:
    return SourceError(source, f"no picture came in {waited_s:g} s. Check it, or allow more time")


def explain(source: str, error: Exception, timed_out: bool = False) -> SourceError:
    """Raise the result `from None`, so that the original stays out of tracebacks."""
    code = abs(getattr(error, "errno", None) or 0)
    if address.kind(source) != "network":
        return SourceError(source, _LOCAL_BY_ERRNO.get(code, NOT_VIDEO))
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        status = 401 if isinstance(error, av.HTTPUnauthorizedError) else 403
        reason = f"the camera refused the login ({status}). {_REFUSED_LOGIN}"
        return SourceError(source, reason, "unauthorised")
    if timed_out:  # an open that times out is reported as invalid data
        reason = _NO_ANSWER
    elif isinstance(error, av.HTTPNotFoundError):
        reason = "the camera has no stream at that path (404). Check the path in its manual"
    elif isinstance(error, av.HTTPServerError):
        reason = "the camera reported a fault of its own (5xx). It may allow no more viewers"
    elif isinstance(error, av.HTTPError):
        reason = "the camera rejected the request (4xx). Check the path and `transport`"
    elif isinstance(error, av.EOFError):
        reason = _HUNG_UP
    else:
        reason = _BY_ERRNO.get(code, "what came back is not video. Check the port and the path")
    return SourceError(source, reason)
