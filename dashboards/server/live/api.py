"""The paths through which a page opens, steers and closes its live session."""

import asyncio
import importlib
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress

import structlog
from aiohttp import web
from pydantic import BaseModel, Field

from dashboards.server.access import changes_nothing, rights
from dashboards.server.history.requests import read_body
from dashboards.server.live.broadcast import Broadcasts
from dashboards.server.live.http_link import HttpLink
from dashboards.server.live.overlay import to_line
from dashboards.server.live.session import Session, Wish
from dashboards.server.site import Site
from dashboards.server.tokens import Rights, Tokens

MAX_CAMERAS = 36
"""In one session. The page shows a larger site this many at a time."""
HEARTBEAT_S = 2.0
CONNECT_S = 20.0
"""A session whose link has not come up by then gives its place back."""

log = structlog.get_logger()


class Wishes(BaseModel):
    wishes: dict[str, Wish] = Field({}, max_length=MAX_CAMERAS)


class Opening(Wishes):
    cameras: list[str] = Field(min_length=1, max_length=MAX_CAMERAS)
    """All that the session may carry, in the order of the offer's video sections."""
    offer: str = ""


class LiveApi:
    def __init__(self, site: Site, tokens: Tokens, broadcasts: Broadcasts) -> None:
        self.listening_on: list[str] = []
        self._site = site
        self._tokens = tokens
        self._broadcasts = broadcasts
        self._sessions: dict[str, Session] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._importing: asyncio.Future[object] | None = None

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.post("/api/live/webrtc", self._open_webrtc),
            web.post("/api/live/http", self._open_http),
            web.put("/api/live/sessions/{session}", self._steer),
            web.delete("/api/live/sessions/{session}", self._close),
        ]

    def prepare(self) -> None:
        """Imports aiortc while the page loads, off the loop. An unwatched site never does."""
        if self._importing is None:
            self._importing = asyncio.get_running_loop().run_in_executor(
                None, importlib.import_module, "dashboards.server.live.webrtc_link"
            )

    async def close(self) -> None:
        for session in self._sessions.values():
            session.end()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)

    @changes_nothing
    async def _open_webrtc(self, request: web.Request) -> web.Response:
        opening = await read_body(request, Opening)
        session = self._admit(request, opening)
        try:
            self.prepare()
            assert self._importing is not None
            await asyncio.shield(self._importing)
            from dashboards.server.live.webrtc_link import WebRtcLink

            link = WebRtcLink(session, self._site.topology.viewer, self.listening_on)
            try:
                answer = await link.answer(opening.offer)
            finally:
                self._spawn(link.close_after_session())
        except BaseException:
            session.end()
            raise
        return web.json_response({"session": session.id, "answer": answer})

    @changes_nothing
    async def _open_http(self, request: web.Request) -> web.StreamResponse:
        session = self._admit(request, await read_body(request, Opening))
        try:
            return await HttpLink(session).serve(request)
        finally:
            session.end()

    @changes_nothing
    async def _steer(self, request: web.Request) -> web.Response:
        wishes = (await read_body(request, Wishes)).wishes
        for camera in wishes:
            rights(request).require(camera)
        self._own_session(request).wish(wishes)
        return web.json_response({})

    @changes_nothing
    async def _close(self, request: web.Request) -> web.Response:
        self._own_session(request).end()
        return web.json_response({})

    def _own_session(self, request: web.Request) -> Session:
        session = self._sessions.get(request.match_info["session"])
        if session is None or session.ended.is_set() or session.rights != rights(request):
            raise web.HTTPNotFound(text="That session is over. Open a new one.")
        return session

    def _admit(self, request: web.Request, opening: Opening) -> Session:
        for camera in [*opening.cameras, *opening.wishes]:
            rights(request).require(camera)
            self._broadcasts.require(camera)
        self._make_room(rights(request))
        session = Session(rights(request), opening.cameras, self._broadcasts)
        self._sessions[session.id] = session
        self._spawn(self._attend(session))
        session.wish(opening.wishes)
        return session

    def _make_room(self, caller: Rights) -> None:
        """On a full site, a token that has few places takes one from the token that has most."""
        playing = [session for session in self._sessions.values() if not session.ended.is_set()]
        if len(playing) < (limit := self._site.topology.viewer.max_viewers):
            return
        places = Counter(session.rights for session in playing)
        [(greediest, most)] = places.most_common(1)
        if most < places[caller] + 2:
            raise web.HTTPServiceUnavailable(
                text=f"The site has its limit of {limit} viewers. "
                "Close another page, or raise viewer.max_viewers."
            )
        next(session for session in reversed(playing) if session.rights == greediest).end()

    async def _attend(self, session: Session) -> None:
        """Beats, so that both ends notice a dead link, and ends a session that lost its rights."""
        age_s = 0.0
        while not session.ended.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(session.ended.wait(), HEARTBEAT_S)
            age_s += HEARTBEAT_S
            stillborn = session.link is None and age_s > CONNECT_S
            if stillborn or session.rights not in self._tokens.all():
                session.end()
            elif not session.ended.is_set():
                session.send([to_line({})])
        del self._sessions[session.id]
        skipped = sum(playout.skipped for playout in session.playouts.values())
        if skipped or session.dropped:
            log.info(
                "a slow viewer left",
                user=session.rights.name,
                frames_skipped=skipped,
                messages_dropped=session.dropped,
            )

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)  # asyncio logs the error of one that fails.
