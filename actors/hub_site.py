"""The site as the hub holds it: reports in; files, events, status and the live view out."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from passerby.config.topology import Topology
from passerby.errors import PasserbyError
from passerby.hub.outputs import RecordFile
from passerby.hub.overview import CameraOverview
from passerby.messages.packets import Packet
from passerby.messages.plan import Plan
from passerby.messages.records import Record
from passerby.messages.reports import Report
from passerby.messages.status import Health, SiteStatus
from passerby.messages.supervision import HubNews, SupervisorNews, Work

if TYPE_CHECKING:
    from dashboards.server.viewer import Viewer
    from passerby.hub.events import SiteEvents
    from passerby.hub.metrics import Metrics

SYNC_S = 1.0

log = structlog.get_logger()


class HubSite:
    """A replay has no viewer, and a events only if its topology names a `data_dir`."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.url: str | None = None
        self._stores = plan.topology.data_dir is not None
        self._viewer: Viewer | None = None
        self._files: list[RecordFile] = []
        self._writer = ThreadPoolExecutor(1, "records")
        self._write_problem: str | None = None
        self._started = AsyncExitStack()
        self._cameras: dict[str, CameraOverview] = defaultdict(CameraOverview)
        self._supervision = SupervisorNews()
        self._work: dict[str, Work] = defaultdict(Work)
        self._measured_s = time.monotonic()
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

        return SiteEvents(self.topology, live=not self.plan.replay)

    @cached_property
    def _metrics(self) -> "Metrics":
        from passerby.hub.metrics import Metrics

        return Metrics()

    @property
    def _paused(self) -> frozenset[str]:
        return self.events.paused if self._stores and not self.plan.replay else frozenset()

    async def start(self) -> None:
        async with AsyncExitStack() as started:
            if not self.plan.replay:
                from dashboards.server.viewer import Viewer

                self._viewer = Viewer(self, self.plan.token)
                self.url = await self._viewer.start()
                started.push_async_callback(self._viewer.stop)
            if self._stores:
                await self.events.start()
                started.push_async_callback(self.events.stop)
            for output in self.plan.outputs:
                self._files.append(RecordFile(output, replace=self.plan.replay))
                started.callback(self._files[-1].close)
            started.callback(self._writer.shutdown)
            self._started = started.pop_all()

    async def stop(self) -> None:
        await self._started.aclose()

    async def apply(self, plan: Plan) -> None:
        self.plan = plan
        for name in self._cameras.keys() - plan.topology.cameras.keys():
            del self._cameras[name]
        if self._stores:
            await self.events.apply(plan.topology)

    async def report(self, report: Report) -> None:
        """Returns when the report's records and events are written."""
        name, topology, shown = report.camera, self.topology, []
        # A worker that was removed or replaced still hands in its events, but no longer its records.
        current = name in topology.cameras and (
            report.worker not in self._supervision.retiring
            or report.worker == self._cameras[name].worker
        )
        if current:
            min_score = topology.min_score(name)
            shown = [record.above(min_score) for record in report.records]
            work = self._cameras[name].add(report, shown, topology.latency_s, time.monotonic())
            self._work[name] += work
            if self._viewer:
                self._viewer.show_records(name, shown)
                for age_s in report.ages_s:
                    self._metrics.observe_latency(name, age_s)
            await self._write(report.records, min_score)
        if self._stores:
            if report.kept:
                await self.events.add(report.kept)
            if current:
                self.events.observe(name, shown, report.occupancy)

    def play(self, camera: str, packets: Mapping[str, Sequence[Packet]]) -> None:
        if self._viewer:
            for stream, taken in packets.items():
                self._viewer.show_packets(camera, stream, taken)

    async def last_track(self, camera: str) -> int:
        return await self.events.last_track(camera) if self._stores else 0

    def watch(self, streams: Mapping[str, frozenset[str]]) -> None:
        self._watched = {camera: tuple(sorted(wanted)) for camera, wanted in streams.items()}
        self._watch_changed.set()

    def hear(self, supervision: SupervisorNews) -> None:
        self._supervision = supervision

    async def sync(self, supervision: SupervisorNews) -> HubNews:
        self.hear(supervision)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._measured_s + SYNC_S - time.monotonic()):
                await self._watch_changed.wait()
        self._watch_changed.clear()
        work, elapsed_s, cuts = {}, 0.0, {}
        if (now_s := time.monotonic()) >= self._measured_s + 0.9 * SYNC_S:
            work, elapsed_s = dict(self._work), now_s - self._measured_s
            self._work, self._measured_s = defaultdict(Work), now_s
        if self._stores and elapsed_s:
            self.events.observe_status(self.status())
            cuts = {name: cut for name in self._cameras if (cut := self.events.take_cuts(name))}
        records = sum(camera.records for camera in self._cameras.values())
        return HubNews(work, elapsed_s, records, self._watched, tuple(self._paused), cuts)

    def status(self) -> SiteStatus:
        now_s, news = time.monotonic(), self._supervision
        idle = {name: Health("offline", reason) for name, reason in news.unplaced.items()}
        fresh = [
            name for name, worker in news.starting.items() if worker != self._cameras[name].worker
        ]
        idle |= dict.fromkeys(fresh, Health("starting"))
        idle |= dict.fromkeys(self._paused, Health("paused"))
        cameras = {
            name: replace(
                self._cameras[name].status(now_s, idle.get(name)),
                restarts=news.restarts.get(name, 0),
            )
            for name in self.topology.cameras
        }
        stored = self.events.problems if self._stores else ()
        problems = (self.plan.notice, *news.problems, *stored, self._write_problem)
        return SiteStatus(cameras, news.pools, news.nodes, tuple(filter(None, problems)))

    def metrics(self) -> bytes:
        return self._metrics.render(self.status())

    async def _write(self, records: Sequence[Record], min_score: float) -> None:
        """A full disk fails a replay. A live site reports it, and goes on."""
        try:
            for file in self._files if records else ():
                await asyncio.wrap_future(self._writer.submit(file.write, records, min_score))
                self._write_problem = None
        except PasserbyError as error:
            if self.plan.replay:
                raise
            if not self._write_problem:
                log.error("records are being lost", reason=str(error))
            self._write_problem = f"Records are being lost: {error}"
