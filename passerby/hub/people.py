"""The hub's side of the site tracker. Records and events get the ids that are known so far, at
once, and the tracker's corrections follow."""

import asyncio
import os
import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import structlog

from passerby.config.topology import Topology
from passerby.errors import PasserbyError
from passerby.messages.events import Event
from passerby.messages.records import Record
from passerby.messages.site import Learnt, Point, SiteReply, SiteRequest
from passerby.messages.status import CameraStatus, SiteCount
from passerby.site.census import Census
from passerby.site.layout import Layout
from passerby.site.roster import Roster, setup_for
from passerby.storage.people import people_since, read_learnt
from passerby.storage.replays import salts
from passerby.tasks import Notices

if TYPE_CHECKING:
    from passerby.storage.archive import Archive

BATCH_S = 0.5  # between calls, each of which takes every camera's records
RETRY_S = 1.0
WAITING_PER_CAMERA = 100  # records, which is 20 s
TALLY_S, SLOWEST_TALLY_S = 2.0, 30.0  # between readings of today's people
TALLY_SHARE = 0.02  # of the time, which those readings may take

Tracker = Callable[[SiteRequest], Awaitable[SiteReply]]
"""Raises PasserbyError if the site tracker is dead or does not answer."""

log = structlog.get_logger()


class SitePeople:
    def __init__(self, topology: Topology, notices: Notices, *, live: bool) -> None:
        """A replay only gives each track an id of its own. Its command joins them at the end."""
        secret = secrets.token_hex(16)
        by_video = {} if live else salts(topology.cameras)
        self._roster = Roster(lambda camera: by_video.get(camera, secret + camera))
        self._census = Census(self._roster)
        self._topology, self._notices, self._live = topology, notices, live
        self._learnt = Learnt()
        self._layout = Layout(setup_for(topology, self._learnt))
        self._waiting: deque[Record] = deque()
        self._news, self._visits = asyncio.Event(), asyncio.Event()
        self._is_set_up = False
        self._failure: str | None = None
        self._dropped = 0
        self._disagreeing: tuple[tuple[str, str], ...] = ()
        self._today: Mapping[str, set[int]] | None = None

    @property
    def problems(self) -> list[str]:
        if not self._topology.reidentify:
            return []
        problems = [
            f"{one} and {other} put the same people in different places. If one was moved, set its "
            "`floor` points again. All cameras' points must be measured from the same corner."
            for one, other in self._disagreeing
        ]
        if (plan := self._topology.map) and not os.access(plan.image, os.R_OK):
            problems.append(f"map.image: {plan.image} cannot be read. Check its path and owner.")
        if self._failure:
            problems.append(
                f"{self._failure}, so people are not followed across cameras, and {self._dropped} "
                "records went without that. It is being restarted. If this lasts, see the log."
            )
        return problems

    def take_up(self, topology: Topology) -> None:
        before, self._topology = self._topology, topology
        setup = setup_for(topology, self._learnt)
        if setup != setup_for(before, self._learnt) or not topology.reidentify:
            self._layout, self._is_set_up, self._disagreeing = Layout(setup), False, ()
        self._visits.set()

    def label(self, records: Sequence[Record]) -> Sequence[Record]:
        if not self._topology.reidentify:
            return records
        return [self._roster.label(record, self._layout) for record in records]

    def stamp(self, event: Event) -> Event:
        """Returns an event with its person, and a visit with its appearance too."""
        if event.track is None or not self._topology.reidentify:
            return event
        self._visits.set()
        entry = self._roster.get(event.camera, event.track)
        appearance = entry.appearance if event.kind == "visit" else b""
        if appearance and event.closed:
            entry.appearance = b""  # From now on it is kept only with its event.
        return replace(event, person=entry.person, appearance=appearance)

    def observe(self, records: Sequence[Record]) -> None:
        """Takes a camera's records, filtered by score. An empty picture is news only once."""
        for record in records if self._topology.reidentify else ():
            if not record.unknown and self._census.observe(record) and self._live:
                self._waiting.append(replace(record, layers=None))
                self._news.set()
        while len(self._waiting) > WAITING_PER_CAMERA * len(self._topology.cameras):
            self._waiting.popleft()
            self._dropped += 1

    def count(self, cameras: Mapping[str, CameraStatus]) -> SiteCount:
        """Returns the count of those cameras alone."""
        if not self._topology.reidentify:
            return SiteCount()
        seeing = self._seeing(cameras)
        count = self._census.count(seeing, self._layout) if seeing else None
        if self._failure and sum(bool(cameras[name].people) for name in seeing) > 1:
            count = None
        today = self._today
        visitors = None if today is None else set().union(*(today.get(n, ()) for n in cameras))
        unseen = tuple(name for name in cameras if name not in seeing)
        return SiteCount(count, unseen, None if visitors is None else len(visitors))

    def layout(self, cameras: Collection[str]) -> Layout:
        """Returns the layout as it would be if the site had only those cameras."""
        setup = setup_for(self._topology, self._learnt)
        if len(cameras) == len(setup.floors):
            return self._layout
        return Layout(replace(setup, floors={name: setup.floors[name] for name in cameras}))

    def feet(self, cameras: Mapping[str, CameraStatus]) -> dict[int, dict[str, Point]]:
        return self._census.feet(self._seeing(cameras), self._layout)

    async def follow(self, tracker: Tracker, archive: "Archive") -> None:
        """Keeps one call in flight at most, and makes none while nobody is in view."""
        with suppress(PasserbyError):  # The archive reports its disk, and all is learnt again.
            self._take_learnt(await archive.read(read_learnt))
        while True:
            await self._news.wait()
            self._news.clear()
            try:
                reply = await tracker(self._request())
            except PasserbyError as error:
                if not self._failure:
                    log.warning("the site tracker is away", reason=str(error))
                self._failure, self._is_set_up = str(error), False
                self._news.set()
                await asyncio.sleep(RETRY_S)
            else:
                self._take(reply, archive)
                await asyncio.sleep(BATCH_S)

    async def tally(self, archive: "Archive") -> None:
        """Reads today's people again after each event or correction, and at least each minute."""
        while True:
            self._visits.clear()
            started_s, now = time.monotonic(), datetime.now(ZoneInfo(self._topology.time_zone))
            midnight_s = now.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
            try:
                await archive.flush()
                self._today = await archive.read(partial(people_since, since_s=midnight_s))
            except PasserbyError:  # The archive reports its disk.
                self._today = None
            await asyncio.sleep(
                min(max(TALLY_S, (time.monotonic() - started_s) / TALLY_SHARE), SLOWEST_TALLY_S)
            )
            with suppress(TimeoutError):
                await asyncio.wait_for(self._visits.wait(), 60 - time.time() % 60)

    def _seeing(self, cameras: Mapping[str, CameraStatus]) -> list[str]:
        return [name for name, camera in cameras.items() if camera.people is not None]

    def _request(self) -> SiteRequest:
        topology, records = self._topology, list(self._waiting)
        self._waiting.clear()
        self._dropped += len(records) if self._failure else 0
        frames = (self._roster.frame(r, r.time_s) for r in records if r.camera in topology.cameras)
        setup = None if self._is_set_up else setup_for(topology, self._learnt)
        self._is_set_up = True
        return SiteRequest(tuple(frames), setup)

    def _take(self, reply: SiteReply, archive: "Archive") -> None:
        if self._failure or self._dropped:
            self._notices.add(
                f"The site tracker was away or behind for up to {self._dropped} records, so some "
                "people may be counted twice today. The log says why."
            )
        self._failure, self._dropped, self._disagreeing = None, 0, reply.disagreeing
        self._roster.apply(reply.changes)
        archive.backlog.correct(reply.changes)
        if reply.changes:
            self._visits.set()
        if reply.learnt and reply.learnt != self._learnt:
            archive.backlog.learnt = reply.learnt
            self._take_learnt(reply.learnt)
        for one, other in reply.moved:
            self._notices.add(
                f"{one} and {other} no longer agree on where people are, so one was probably "
                "moved. Their overlap is being learnt again. Check its zones and lines."
            )

    def _take_learnt(self, learnt: Learnt) -> None:
        self._learnt, self._layout = learnt, Layout(setup_for(self._topology, learnt))
