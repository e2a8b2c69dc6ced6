"""What all replies share: errors as JSON, and the headers that confine the page."""

from aiohttp import web
from aiohttp.typedefs import Handler

from passerby.errors import InputError

MAX_BODY_BYTES = 256 * 1024
POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        if (request.content_length or 0) > MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
        return await handler(request)
    except InputError as error:
        return web.json_response({"error": str(error)}, status=400)
    except web.HTTPError as error:
        if error.content_type == "application/json":
            raise
        headers = {name: value for name, value in error.headers.items() if name != "Content-Type"}
        return web.json_response({"error": error.text}, status=error.status, headers=headers)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    if isinstance(request.match_info.route.resource, web.StaticResource):
        response.headers["Cache-Control"] = "private, no-cache"  # kept, but checked on each use
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    response.headers["Server"] = "Passerby"
