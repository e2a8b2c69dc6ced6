"""Runs a sender for each receiver in the topology."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import structlog

from passerby.config.events import Receiver
from passerby.config.topology import Topology
from passerby.messages.events import Event
from passerby.messages.status import SiteCount
from passerby.notify.camera_state import CameraState
from passerby.notify.failures import problem
from passerby.notify.outbox import Channel, Sender, wants
from passerby.notify.queues import pass_on_queues, receiver_key
from passerby.storage.archive import Archive
from passerby.storage.store import Switches
from passerby.tasks import Notices, keep_running

if TYPE_CHECKING:
    from passerby.notify.mqtt import Mqtt

DRAIN_S = 2.5
"""How long a stopping site waits for receivers that are working. The rest stays in the outbox."""

log = structlog.get_logger()


@dataclass
class _Route:
    receiver: Receiver
    sender: Sender
    mqtt: "Mqtt | None"
    tasks: list[asyncio.Task[None]]

    @property
    def failure(self) -> str | None:
        return (self.mqtt and self.mqtt.problem) or self.sender.problem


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
        self._numbers: dict[str, int] = {}
        """Where each receiver stands under `notify`."""
        self._shown: dict[str, str] = {}
        """By camera: the event whose snapshot was published last."""
        self._sorting: asyncio.Task[None] | None = None
        self._site = ""

    @property
    def problems(self) -> list[str]:
        return [
            f"{problem(self._numbers[key], route.receiver, failure)} Its events wait in the outbox."
            for key, route in self._routes.items()
            if (failure := route.failure)
        ]

    async def take_up(self, topology: Topology) -> None:
        """Entries with one address share a connection and a queue, and their filters add up."""
        for camera in self._archive.switches:
            self.refresh(camera)
        self._filters = [(receiver_key(receiver), receiver) for receiver in topology.notify]
        self._numbers |= {key: number for number, (key, _) in enumerate(self._filters)}
        wanted = dict(self._filters)
        for key, route in list(self._routes.items()):
            if wanted.get(key) != route.receiver or topology.name != self._site:
                await _end(self._routes.pop(key))
            elif route.mqtt:
                route.mqtt.apply(topology)
        self._site = topology.name
        self._sent = {key: sent for key, sent in self._sent.items() if key in wanted}
        self._numbers = {key: self._numbers[key] for key in wanted}
        if self._sorting:
            self._sorting.cancel()
        # This reaches the store before any new sender does, so a queue keeps its order.
        self._sorting = keep_running(self._sort_outbox, self._notices)
        for key, receiver in wanted.items():
            if key not in self._routes:
                self._routes[key] = self._begin(receiver, topology)

    async def stop(self) -> None:
        routes, self._routes = self._routes.values(), {}
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_S):
                working = [route.sender for route in routes if not route.failure]
                await asyncio.gather(*(s.send_from_memory(time.monotonic()) for s in working))
                for sender in working:
                    await sender.idle.wait()
        if self._sorting:
            self._sorting.cancel()
        await asyncio.gather(*map(_end, routes))

    def audience(self, event: Event) -> set[str]:
        if not self._archive.switches.get(event.camera, Switches()).notify:
            return set()
        return {key for key, receiver in self._filters if wants(receiver, event)}

    def on_events_stored(self, events: Sequence[Event]) -> None:
        for route in self._routes.values():
            route.sender.wake(events)

    def on_snapshot_stored(self, camera: str, event: str, picture: bytes) -> None:
        self._shown[camera] = event
        self._show(camera, picture)
        self.on_events_stored(())

    def on_event_deleted(self, camera: str, event: str) -> None:
        """Takes the event's snapshot from Home Assistant, if that is the one which it shows."""
        if self._shown.get(camera) == event:
            self._show(camera, b"")

    def on_notify_off(self, camera: str, dropped: int) -> None:
        if dropped:
            log.info("notify is off, so queued events were dropped", camera=camera, count=dropped)
        for route in self._routes.values():
            route.sender.forget(camera)

    def refresh(self, camera: str) -> None:
        """Publishes a change in a camera's state or switches."""
        self.cameras[camera].switches = self._archive.switches.get(camera, Switches())
        for route in self._routes.values():
            if route.mqtt:
                route.mqtt.refresh([camera])

    def count(self, count: SiteCount) -> None:
        """Publishes the site's count, if it has changed."""
        for route in self._routes.values():
            if route.mqtt:
                route.mqtt.count(count)

    def _show(self, camera: str, picture: bytes) -> None:
        for route in self._routes.values():
            if route.mqtt:
                route.mqtt.show(camera, picture)

    async def _sort_outbox(self) -> None:
        """Brings the outbox into line with the receivers as they now are."""
        receivers = dict(self._filters)
        if left := await self._archive.writer.insist(
            lambda store: pass_on_queues(store, receivers, self.audience)
        ):
            self._notices.add(
                f"notify: {left} events were waiting for a receiver that has been removed. "
                "They are sent only if its address is put back."
            )
        self.on_events_stored(())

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
