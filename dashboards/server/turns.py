"""Shares one kind of costly work fairly between callers."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from aiohttp import web

from dashboards.server.access import rights


class Turns:
    """Lets one request work at a time. Callers take turns, however many requests each has sent."""

    def __init__(self, what: str, limit: int) -> None:
        """A caller may have `limit` requests waiting. `what` names them in the refusal."""
        self._what, self._limit = what, limit
        self._waiting = Counter[str]()
        self._next_of: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._working = asyncio.Lock()

    @asynccontextmanager
    async def take(self, request: web.Request) -> AsyncIterator[None]:
        with self.place(request):
            async with self.turn(request):
                yield

    @contextmanager
    def place(self, request: web.Request) -> Iterator[None]:
        """Counts the request among its caller's, or refuses it."""
        caller = rights(request).token
        if self._waiting[caller] >= self._limit:
            raise web.HTTPTooManyRequests(
                text=f"This token is waiting for {self._limit} {self._what}. Try again shortly.",
                headers={"Retry-After": "2"},
            )
        self._waiting[caller] += 1
        try:
            yield
        finally:
            self._waiting[caller] -= 1

    @asynccontextmanager
    async def turn(self, request: web.Request) -> AsyncIterator[None]:
        """Waits for the caller's turn, and gives it up if the client has left by then."""
        async with self._next_of[rights(request).token], self._working:
            if request.transport is None:
                raise web.HTTPRequestTimeout(text="The client has left.")
            yield
