"""Says why a receiver cannot be reached or refused an event, and what to do about it.

No text here repeats a library's message, which may hold the address, whose path is often a secret.
"""

import os
import socket
import ssl

from passerby.config.events import Receiver


class Undelivered(Exception):
    """The receiver is away. The text gives the cause and the next step, and holds no secret."""


class Refused(Undelivered):
    """The receiver answered, and perhaps dislikes only this event."""


_AWAY = frozenset({408, 429, 502, 503, 504})
"""Statuses that speak of the receiver and not of the event, so the queue keeps its order."""


def problem(number: int, receiver: Receiver, failure: object) -> str:
    """Returns a failure with the entry of `notify` that it belongs to."""
    return f"notify[{number}]: {receiver.label} {failure}."


def from_status(status: int) -> Undelivered:
    """Returns the failure that a webhook's answer stands for."""
    if 300 <= status < 400:
        step = "Redirects are not followed, so give the address that it leads to"
    elif status in (401, 403):
        step = "Check `headers`, `secret` and any key in the address"
    elif status in (404, 405, 410):
        step = "Check the address's path, and that it takes a POST"
    elif status == 413:
        step = "Raise its limit on a request's size, or turn `attach_snapshot` off"
    elif status == 429:
        step = "Raise its limit on requests, or send fewer with `kinds`, `cameras` or `zones`"
    else:
        step = "Look in its log for the reason"
    return (Undelivered if status in _AWAY else Refused)(f"answered {status}. {step}")


def from_error(error: BaseException, receiver: Receiver) -> Undelivered:
    """Returns the failure that an error in connecting or sending stands for."""
    while not isinstance(error, TimeoutError) and (inner := error.__cause__ or error.__context__):
        error = inner
    scheme = receiver.label.partition(":")[0]
    other = scheme.removesuffix("s") if receiver.uses_tls else f"{scheme}s"
    if isinstance(error, ssl.SSLCertVerificationError):
        return Undelivered(
            "has a certificate that cannot be trusted. Use the name that is in the certificate, "
            "renew it if it has expired, or name its authority's file in SSL_CERT_FILE and restart"
        )
    if isinstance(error, ssl.SSLError):
        return Undelivered(f"does not speak TLS. Check the port, or write {other}://")
    if isinstance(error, socket.gaierror | UnicodeError):
        return Undelivered("has a name that cannot be found. Check its spelling")
    if isinstance(error, TimeoutError):
        return Undelivered(
            "did not answer in time. "
            f"Check the address, that it is running, and whether it needs {other}://"
        )
    hung_up = isinstance(error, ConnectionError) and not isinstance(error, ConnectionRefusedError)
    if isinstance(error, OSError) and not hung_up:
        cause = f" ({os.strerror(error.errno)})" if error.errno else ""
        return Undelivered(f"cannot be reached{cause}. Check the address, and that it is running")
    return Undelivered(
        "broke off the connection. "
        f"If that goes on, check the port, and whether it needs {other}://"
    )
