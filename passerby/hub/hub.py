"""The site as the hub holds it: reports in; files, events, the status and the live view out."""

import asyncio
import math
import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial, update_wrapper
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from passerby.config.editing import PlaceChange
from passerby.config.topology import Topology
from passerby.errors import PasserbyError
from passerby.hub.outputs import Outputs
from passerby.hub.overview import CameraOverview
from passerby.hub.people import SitePeople, Tracker
from passerby.messages.packets import Packet, Packets
from passerby.messages.plan import Outcome, Plan
from passerby.messages.records import Record
from passerby.messages.reports import Receipt, Report
from passerby.messages.status import Health, SiteStatus
from passerby.messages.supervision import HubNews, SupervisorNews, Work
from passerby.tasks import Notices, keep_running

if TYPE_CHECKING:
    from passerby.hub.events import SiteEvents
    from passerby.hub.metrics import Metrics

SYNC_S = 1.0
UNSUPERVISED_S = 10.0


class Server(Protocol):
    """The web server."""

    @property
    def problem(self) -> str | None: ...

    async def start(self) -> str: ...

    async def stop(self) -> None: ...

    def show_records(self, camera: str, records: Sequence[Record]) -> None: ...

    def show_packets(self, camera: str, stream: str, packets: Sequence[Packet]) -> None: ...


class Hub:
    """A live site always stores its events, and a replay does if its topology has a `data_dir`."""

    def __init__(self, plan: Plan, apply: Callable[[PlaceChange], Awaitable[Outcome]]) -> None:
        """`apply` takes the page's edits to the owner of the topology."""
        self.plan, self.apply = plan, apply
        self.url: str | None = None
        self._id = secrets.token_hex(4)
        self._stores = plan.topology.data_dir is not None
        self._server: Server | None = None
        self._notices = Notices()
        self._outputs = Outputs(plan.outputs, plan.mode, self._notices)
        self.people = SitePeople(plan.topology, self._notices, live=plan.mode.realtime)
        self._started = AsyncExitStack()
        self._cameras: dict[str, CameraOverview] = defaultdict(CameraOverview)
        self._news = SupervisorNews()
        self._work: dict[str, Work] = defaultdict(Work)
        self._measured_s = self._supervised_s = time.monotonic()
        self._watched: dict[str, tuple[str, ...]] = {}
        self._watch_changed = asyncio.Event()

    @property
    def topology(self) -> Topology:
        return self.plan.topology

    @property
    def topology_path(self) -> Path | None:
        return self.plan.topology_path

    @cached_property
    def events(self) -> "SiteEvents":
        from passerby.hub.events import SiteEvents

        return SiteEvents(self.topology, self.plan.mode, self.plan.started_s)

    @cached_property
    def _metrics(self) -> "Metrics":
        from passerby.hub.metrics import Metrics

        return Metrics()

    @property
    def _paused(self) -> frozenset[str]:
        return self.events.paused if self._stores else frozenset()

    async def start(self, server: Server | None, tracker: Tracker | None = None) -> None:
        async with AsyncExitStack() as started:
            if server:
                self._server, self.url = server, await server.start()
                started.push_async_callback(server.stop)
            started.push_async_callback(self._outputs.close)
            if self._stores:
                await self.events.start()
                started.push_async_callback(self.events.stop)
            if server:
                started.callback(keep_running(self._watch_cameras, self._notices).cancel)
            if tracker:
                archive = self.events.archive
                for work in (
                    partial(self.people.follow, tracker, archive),
                    partial(self.people.tally, archive),
                ):
                    started.callback(
                        keep_running(update_wrapper(work, work.func), self._notices).cancel
                    )
            self._started = started.pop_all()

    async def stop(self) -> None:
        await self._started.aclose()

    async def take_up(self, plan: Plan) -> None:
        self.plan = plan
        self.people.take_up(plan.topology)
        for name in self._cameras.keys() - plan.topology.cameras.keys():
            del self._cameras[name]
        if self._stores:
            await self.events.take_up(plan.topology)

    async def report(self, report: Report, wait_s: float) -> Receipt:
        """Takes in a report, and waits for at most that long until it is written."""
        name, topology, number = report.camera, self.topology, 0
        # A worker that was removed or replaced still hands in its events, but not its records.
        retiring = report.worker in self._news.retiring
        if name in topology.cameras and not (
            retiring and report.worker != self._cameras[name].worker
        ):
            self._show(report)
        if self._stores:
            number = self.events.add([*map(self.people.stamp, report.events), *report.media])
        if wait_s:
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_s if wait_s < math.inf else None):
                    if self._stores:
                        await self.events.archive.flush()
                    await self._outputs.flush()
        if self._stores and self.events.archive.failure and not self.plan.mode.heals:
            raise PasserbyError(self.events.archive.failure)
        return Receipt(self._id, number, self.events.archive.stored if self._stores else 0)

    def play(self, packets: Packets) -> None:
        for stream, taken in packets.streams.items():
            if self._server and taken:
                self._server.show_packets(packets.camera, stream, taken)

    async def last_track(self, camera: str) -> int:
        return await self.events.last_track(camera) if self._stores else 0

    def watch(self, streams: Mapping[str, frozenset[str]]) -> None:
        self._watched = {camera: tuple(sorted(wanted)) for camera, wanted in streams.items()}
        self._watch_changed.set()

    def hear(self, news: SupervisorNews) -> None:
        self._news, self._supervised_s = news, time.monotonic()

    async def sync(self, news: SupervisorNews) -> HubNews:
        self.hear(news)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._measured_s + SYNC_S - time.monotonic()):
                await self._watch_changed.wait()
        self._watch_changed.clear()
        work, elapsed_s = {}, 0.0
        if (now_s := time.monotonic()) >= self._measured_s + 0.9 * SYNC_S:
            work, elapsed_s = dict(self._work), now_s - self._measured_s
            self._work, self._measured_s = defaultdict(Work), now_s
        cuts = self.events.take_cuts() if self._stores else {}
        records = sum(camera.records for camera in self._cameras.values())
        return HubNews(work, elapsed_s, records, self._watched, tuple(self._paused), cuts)

    def status(self) -> SiteStatus:
        now_s, news = time.monotonic(), self._news
        idle = {name: Health("offline", reason) for name, reason in news.unplaced.items()}
        fresh = [name for name, w in news.starting.items() if w != self._cameras[name].worker]
        idle |= dict.fromkeys(fresh, Health("starting"))
        idle |= dict.fromkeys(self._paused, Health("paused"))
        for name in self._paused & self._cameras.keys():
            self._cameras[name].pause()
        cameras = {
            name: replace(
                self._cameras[name].status(now_s, idle.get(name)),
                restarts=news.restarts.get(name, 0),
            )
            for name in self.topology.cameras
        }
        problems = [self.plan.notice, *news.problems, self._outputs.problem, *self._notices]
        problems += [self._server.problem] if self._server else []
        problems += self.people.problems
        problems += self.events.problems if self._stores else ()
        if now_s - self._supervised_s > UNSUPERVISED_S:
            problems.append(
                "The supervisor is not answering, so nothing is scaled or replaced. "
                "It is being restarted. If this lasts, see the log."
            )
        count = self.people.count(cameras)
        return SiteStatus(cameras, news.pools, news.nodes, tuple(filter(None, problems)), *count)

    def metrics(self) -> bytes:
        return self._metrics.render(self.status())

    def _show(self, report: Report) -> None:
        name, topology = report.camera, self.topology
        overview, min_score = self._cameras[name], topology.min_score(name)
        if report.lost > overview.lost_by(report.worker):
            self._notices.add(
                f"Some events or clips of {name} were lost while the hub was away. "
                "The camera's `lost` counts them, and the log says why the hub stopped."
            )
        records = self.people.label(report.records)
        shown = [record.above(min_score) for record in records]
        self.people.observe(shown)
        self._work[name] += overview.add(report, shown, topology.latency_s, time.monotonic())
        self._outputs.write(records, min_score)
        if self._server:
            self._server.show_records(name, shown)
            for age_s in report.ages_s:
                self._metrics.observe_latency(name, age_s)
        if self._stores:
            self.events.observe(name, shown, report.occupancy)

    async def _watch_cameras(self) -> None:
        while True:
            await asyncio.sleep(SYNC_S)
            self.events.observe_status(self.status())
