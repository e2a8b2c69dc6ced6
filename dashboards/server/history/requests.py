"""Reads filters and bodies from requests, and says what is wrong with them."""

from collections.abc import Awaitable
from datetime import tzinfo
from typing import TypeVar
from zoneinfo import ZoneInfo

from aiohttp import web
from pydantic import BaseModel, ValidationError

from dashboards.server.access import rights
from dashboards.server.site import Site
from passerby.config.loading import cause_of
from passerby.errors import InputError
from passerby.storage.filters import Filter
from passerby.storage.times import read_time
from passerby.storage.writer import DiskError

T = TypeVar("T")
Body = TypeVar("Body", bound=BaseModel)

FILTERS = ("camera", "kind", "zone", "since", "until", "starred")


def time_zone(site: Site) -> tzinfo:
    return ZoneInfo(site.topology.time_zone)


def read_filter(request: web.Request, site: Site, *known: str) -> Filter:
    """Refuses a parameter that is not `known`, since ignoring it would answer another question."""
    query, allowed = request.query, rights(request).cameras
    if unknown := [name for name in query if name not in known]:
        raise InputError(f"{unknown[0][:40]}: there is no such parameter. Use {', '.join(known)}.")
    if query.get("starred", "true") not in ("true", "1"):
        raise InputError("starred: write starred=true, or leave it out.")
    cameras = [name for name in query.getall("camera", []) if name]
    return Filter(
        cameras or (None if allowed is None else list(allowed)),
        [kind for kinds in query.getall("kind", []) for kind in kinds.split(",") if kind],
        query.get("zone"),
        read_time("since", query.get("since"), time_zone(site)),
        read_time("until", query.get("until"), time_zone(site), end=True),
        "starred" in query,
    )


async def read_body(request: web.Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await request.read())
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "body"
        if first["type"] == "extra_forbidden":
            raise InputError(f"{where}: there is no such key.") from None
        raise InputError(f"{where}: {cause_of(first)}.") from None


async def stored(work: Awaitable[T]) -> T:
    """Returns the result of work on the store, or 507 with what is wrong with its disk."""
    try:
        return await work
    except DiskError as error:
        raise web.HTTPInsufficientStorage(text=str(error)) from None
