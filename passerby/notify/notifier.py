"""Runs a sender for each receiver in the topology."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from passerby.config.events import Receiver
from passerby.config.topology import Topology
from passerby.messages.events import Event
from passerby.notify.outbox import Channel, Sender, receiver_key, wants
from passerby.notify.present import CameraState
from passerby.storage.writer import Writer
from passerby.tasks import keep_running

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
    def __init__(self, writer: Writer, switch: Callable[..., Awaitable[object]]) -> None:
        self.present: dict[str, CameraState] = defaultdict(CameraState)
        self._writer, self._switch = writer, switch
        self._routes: dict[str, _Route] = {}
        self._filters: list[tuple[str, Receiver]] = []
        self._site = ""

    @property
    def problems(self) -> list[str]:
        found = ((r.mqtt and r.mqtt.problem) or r.sender.problem for r in self._routes.values())
        return [problem for problem in found if problem]

    async def apply(self, topology: Topology) -> None:
        """Entries with one address share a connection and a queue, and their filters add up."""
        self._filters = [(receiver_key(receiver), receiver) for receiver in topology.notify]
        wanted = dict(self._filters)
        for key, route in list(self._routes.items()):
            if wanted.get(key) != route.receiver or topology.name != self._site:
                await _end(self._routes.pop(key))
            elif route.mqtt:
                route.mqtt.apply(topology)
        self._site = topology.name
        for key, receiver in wanted.items():
            if key not in self._routes:
                self._routes[key] = self._begin(receiver, topology)

    async def stop(self) -> None:
        routes, self._routes = self._routes.values(), {}
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_S):
                for route in routes:
                    if not route.sender.problem:
                        await route.sender.idle.wait()
        await asyncio.gather(*map(_end, routes))

    def audience(self, event: Event) -> set[str]:
        now = self.present.get(event.camera)
        if now and not now.switches.notify:
            return set()
        return {key for key, receiver in self._filters if wants(receiver, event)}

    def wake(self) -> None:
        """There may be something new in the outbox."""
        for route in self._routes.values():
            route.sender.wake()

    def refresh(self, camera: str) -> None:
        """The camera's entry in `present` has changed."""
        for route in self._routes.values():
            if route.mqtt:
                route.mqtt.refresh([camera])

    def _begin(self, receiver: Receiver, topology: Topology) -> _Route:
        channel: Channel
        mqtt = None
        if receiver.mqtt:
            from passerby.notify.mqtt import Mqtt

            channel = mqtt = Mqtt(receiver, topology, self.present, self._switch)
        else:
            from passerby.notify.webhook import Webhook

            channel = Webhook(receiver, self._writer)
        sender = Sender(receiver, topology.name, channel, self._writer)
        tasks = [keep_running(channel.run), keep_running(sender.run)]
        return _Route(receiver, sender, mqtt, tasks)


async def _end(route: _Route) -> None:
    if route.mqtt:
        await route.mqtt.leave()
    for task in route.tasks:
        task.cancel()
    await asyncio.wait(route.tasks)
