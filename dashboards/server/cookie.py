"""The cookie that says who last signed in or out in a browser.

A browser keeps one for each path at which that happened, and sends all that cover a request. So
each begins with its time, and only the newest counts.
"""

import hmac
import re
import secrets
import time

from aiohttp import web

LIFE_S = 30 * 24 * 3600


def make(token: str | None) -> str:
    """Returns a cookie that outlasts a restart. The token signs it, and is not in it.

    With no token, it says that the browser has signed out.
    """
    ticket = f"{time.time() + LIFE_S:.6f}.{secrets.token_urlsafe(16)}"
    return f"{ticket}.{_signature(token, ticket) if token else ''}"


def is_signed_by(cookie: str, token: str) -> bool:
    ticket, _, signature = cookie.rpartition(".")
    return hmac.compare_digest(_signature(token, ticket), signature)


def newest(request: web.Request) -> str | None:
    """Returns the request's newest cookie, unless that has expired or says "signed out"."""
    pattern = rf"(?a)(?:^|; *){_name(request)}=((\d{{1,12}}(?:\.\d{{6}}\b)?)\.[\w.-]+)"
    found = re.findall(pattern, "; ".join(request.headers.getall("Cookie", ())))
    cookie, expiry = max(found, key=lambda each: float(each[1]), default=("", 0))
    return cookie if time.time() < float(expiry) and not cookie.endswith(".") else None


def give(request: web.Request, response: web.StreamResponse, cookie: str) -> None:
    if _name(request) in request.cookies:  # One at the root would come back if the prefix went.
        response.headers.add("Set-Cookie", f"{_name(request)}=; Max-Age=0; Path=/")
    response.set_cookie(
        _name(request),
        cookie,
        max_age=LIFE_S,
        path="",  # The browser then takes the page's own, whatever a proxy has made of it.
        httponly=True,
        samesite="Lax",  # Strict would lose the cookie of a link opened from another site.
        secure=request.secure or request.headers.get("X-Forwarded-Proto") == "https",
    )


def _name(request: web.Request) -> str:
    """Browsers share cookies between a host's ports, and each port may be another site."""
    address = request.get_extra_info("sockname")
    return f"passerby_{address[1]}" if address else "passerby"


def _signature(token: str, ticket: str) -> str:
    return hmac.new(token.encode(errors="surrogatepass"), ticket.encode(), "sha256").hexdigest()
