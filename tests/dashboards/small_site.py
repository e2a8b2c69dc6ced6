"""A site in one process and without Ray: real cameras, feeds, events and viewer."""

import asyncio
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import numpy as np

from dashboards.server.viewer import Viewer
from passerby.config.topology import Topology
from passerby.control.configuration import Configuration
from passerby.detections import Detections, as_boxes
from passerby.hub.events import SiteEvents
from passerby.hub.people import SitePeople
from passerby.messages.mode import LIVE
from passerby.messages.plan import Plan
from passerby.messages.records import Layers, Patch, Record
from passerby.messages.status import CameraStatus, NodeStatus, PoolStatus, SiteStatus
from passerby.tasks import Notices
from passerby.video.feed import Feed
from passerby.video.live import LiveCamera
from tests.dashboards.numbered import RECORD_SIZE, person_at_number

TOKEN = "the-owners-token-0123456789"
BATCH_S = 0.2


class SmallSite:
    """`find` stands for all of detection and fusion: a frame's people, in RECORD_SIZE."""

    def __init__(self, settings, find):
        self.settings = settings
        self.topology = Topology.model_validate(settings)
        self.topology_path = None
        self.events = SiteEvents(self.topology, LIVE)
        self.people = SitePeople(self.topology, Notices(), live=True)
        self.viewer = Viewer(self, TOKEN)
        self.url = ""
        self.watched = {}
        self.cameras = {}
        self.overrides = {}
        """Camera statuses to report in place of the true ones."""
        self._find = find
        self._tasks = {}

    @property
    def link(self):
        return f"{self.url}/?token={TOKEN}"

    async def apply(self, change):
        def publish(plan):
            self.topology = plan.topology
            self.people.take_up(self.topology)

        plan = Plan(self.topology, topology_path=self.topology_path)
        return await Configuration(plan, lambda _: asyncio.sleep(0), publish).apply(change)

    def status(self):
        cameras = dict.fromkeys(self.topology.cameras, CameraStatus())
        for name, camera in self.cameras.items():
            health = camera.health
            people = 1 if health.state == "live" else None
            cameras[name] = CameraStatus(health.state, health.reason, people, 5, 0.4)
        pools = {name: PoolStatus(1, 0.2, "CPU", 1, 0.3) for name in self.topology.pools}
        node = NodeStatus("127.0.0.1", 2, len(cameras), len(pools))
        cameras |= self.overrides
        return SiteStatus(cameras, pools, (node,), (), *self.people.count(cameras))

    def metrics(self):
        return "".join(f'people{{camera="{name}"}} 1\n' for name in self.topology.cameras).encode()

    def watch(self, streams):
        self.watched = dict(streams)

    def edit(self, **sections):
        self.settings |= sections
        self.topology = Topology.model_validate(self.settings)
        self.people.take_up(self.topology)

    def start_camera(self, name):
        self._tasks[name] = asyncio.create_task(self._play(name))

    async def stop_camera(self, name):
        task = self._tasks.pop(name)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    async def stop_cameras(self):
        for name in list(self._tasks):
            await self.stop_camera(name)

    async def _play(self, name):
        camera = self.cameras[name] = LiveCamera(self.topology.cameras[name])
        camera.start()
        feeds = {}
        try:
            while True:
                await asyncio.sleep(BATCH_S)
                wanted = self.watched.get(name, frozenset())
                records = [self._record(name, frame, "layers" in wanted) for frame in camera.take()]
                self.viewer.show_records(name, records)
                for stream in feeds.keys() - wanted:
                    feeds.pop(stream).close()
                for stream in wanted - {"layers"}:
                    feed = feeds.setdefault(stream, Feed(camera.rings[stream]))
                    self.viewer.show_packets(name, stream, feed.take())
        finally:
            for feed in feeds.values():
                feed.close()
            await asyncio.to_thread(camera.close)

    def _record(self, name, frame, layers):
        people = self._find(frame)
        record = Record(name, frame.index, frame.pts_s, frame.time_s, *RECORD_SIZE, people)
        if not layers:
            return record
        boxes = as_boxes([person.box for person in people])
        found = {"builtin": Detections.of(boxes + 2, [person.score for person in people])}
        patches = tuple(Patch(person.box, np.full((90, 30), 200, np.uint8)) for person in people)
        crops = boxes + np.array([-8, -8, 16, 16])
        return replace(record, layers=Layers(found, crops, patches))


@asynccontextmanager
async def running(folder, cameras, *, find=person_at_number, play=True, viewer=None, **sections):
    viewer = {"port": 0, **(viewer or {})}
    site = SmallSite({"cameras": cameras, "viewer": viewer, "data_dir": folder, **sections}, find)
    await site.events.start()
    try:
        site.url = await site.viewer.start()
        for name in cameras if play else ():
            site.start_camera(name)
        yield site
    finally:
        await site.stop_cameras()
        await site.viewer.stop()
        await site.events.stop()


async def until(condition, patience_s=60):
    async with asyncio.timeout(patience_s):
        while not condition():
            await asyncio.sleep(0.02)


def bearer(token=TOKEN):
    return {"Authorization": f"Bearer {token}"}
