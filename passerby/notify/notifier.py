"""Runs a sender for each receiver in the topology."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from passerby.config.events import Receiver
from passerby.config.topology import Topology
from passerby.messages.events import Event
from passerby.notify.camera_state import CameraState
from passerby.notify.outbox import Channel, Sender, receiver_key, wants
from passerby.storage.archive import Archive
from passerby.storage.store import Switches
from passerby.tasks import Notices, keep_running

if TYPE_CHECKING:
    from passerby.notify.mqtt import Mqtt

DRAIN_S = 2.5
"""How long a stopping site waits for receivers that are working. The rest stays in the outbox."""


@dataclass
class _Route:
    receiver: Receiver
    sender: Sender
    mqtt: "Mqtt | None"
    tasks: list[asyncio.Task[None]]


class Notifier:
    def __init__(
        self, archive: Archive, switch: Callable[..., Awaitable[object]], notices: Notices
    ) -> None:
        self.cameras: dict[str, CameraState] = defaultdict(CameraState)
        self._archive, self._switch, self._notices = archive, switch, notices
        self._routes: dict[str, _Route] = {}
        self._filters: list[tuple[str, Receiver]] = []
        self._sent: dict[str, dict[str, None]] = {}
        """What each receiver has had. It outlasts an edit of the receiver."""
        self._site = ""

    @property
    def problems(self) -> list[str]:
        found = ((r.mqtt and r.mqtt.problem) or r.sender.problem for r in self._routes.values())
        return [problem for problem in found if problem]

    async def take_up(self, topology: Topology) -> None:
        """Entries with one address share a connection and a queue, and their filters add up."""
        for camera in self._archive.switches:
            self.refresh(camera)
        self._filters = [(receiver_key(receiver), receiver) for receiver in topology.notify]
        wanted = dict(self._filters)
        for key, route in list(self._routes.items()):
            if wanted.get(key) != route.receiver or topology.name != self._site:
                await _end(self._routes.pop(key))
            elif route.mqtt:
                route.mqtt.apply(topology)
        self._site = topology.name
        self._sent = {key: sent for key, sent in self._sent.items() if key in wanted}
        for key, receiver in wanted.items():
            if key not in self._routes:
                self._routes[key] = self._begin(receiver, topology)

    async def stop(self) -> None:
        routes, self._routes = self._routes.values(), {}
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_S):
                working = [route.sender for route in routes if not route.sender.problem]
                await asyncio.gather(*(s.send_from_memory(time.monotonic()) for s in working))
                for sender in working:
                    await sender.idle.wait()
        await asyncio.gather(*map(_end, routes))

    def audience(self, event: Event) -> set[str]:
        if not self._archive.switches.get(event.camera, Switches()).notify:
            return set()
        return {key for key, receiver in self._filters if wants(receiver, event)}

    def on_events_stored(self, events: Sequence[Event]) -> None:
        for route in self._routes.values():
            route.sender.wake(events)

    def on_snapshot_stored(self, camera: str, picture: bytes) -> None:
        self.cameras[camera].snapshot = picture
        self.refresh(camera)
        self.on_events_stored(())

    def refresh(self, camera: str) -> None:
        """Publishes a change in a camera's state or switches."""
        self.cameras[camera].switches = self._archive.switches.get(camera, Switches())
        for route in self._routes.values():
            if route.mqtt:
                route.mqtt.refresh([camera])

    def _begin(self, receiver: Receiver, topology: Topology) -> _Route:
        channel: Channel
        mqtt = None
        if receiver.mqtt:
            from passerby.notify.mqtt import Mqtt

            channel = mqtt = Mqtt(receiver, topology, self.cameras, self._switch)
        else:
            from passerby.notify.webhook import Webhook

            channel = Webhook(receiver, self._archive.folder)
        sent = self._sent.setdefault(receiver_key(receiver), {})
        sender = Sender(receiver, topology.name, channel, self._archive, self.audience, sent)
        work = channel.run, sender.send_outbox, sender.watch_store
        tasks = [keep_running(each, self._notices) for each in work]
        return _Route(receiver, sender, mqtt, tasks)


async def _end(route: _Route) -> None:
    if route.mqtt:
        await route.mqtt.leave()
    for task in route.tasks:
        task.cancel()
    await asyncio.wait(route.tasks)
