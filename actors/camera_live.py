"""A camera actor's loop over a live source. It wakes once for each batch."""

import random
import time
from collections import deque
from dataclasses import replace

import ray

from actors import calls
from actors.calls import Ref
from actors.dispatch import Dispatch
from passerby.events.cutter import Cutter
from passerby.events.event import Cut
from passerby.pipeline.pacing import BATCH_SHARE, MIN_WAIT_SHARE, Ration, Recovery, Thinning
from passerby.pipeline.reports import Vitals
from passerby.status import Health
from passerby.topology import Topology
from passerby.video.feed import Feed
from passerby.video.frames import Frame
from passerby.video.live import BACKLOG_S, LiveCamera

MAX_BATCHES_IN_FLIGHT = 2
MAX_PLAYS_IN_FLIGHT = 3
REPLY_S = 0.06  # before the next step, for feedback to come back in
MAX_SLEEP_S = 1.0  # viewers and health need the loop this often, whatever `latency_s` is


def watch(name: str, topology: Topology, dispatch: Dispatch) -> None:
    # A file starts to play when it is opened, so that waits until someone can look at it.
    while not dispatch.orders.routes and not dispatch.orders.stop:
        dispatch.await_orders(1)
    if dispatch.orders.stop:
        return
    source = LiveCamera(topology.cameras[name], name, max(BACKLOG_S, 2 * topology.latency_s))
    source.start()
    loop = _Loop(name, source, dispatch)
    # Cameras that start together must not all call the pools at the same moment ever after.
    due_s = time.monotonic() + random.uniform(0.3, 1) * loop.interval_s
    loop.follow_orders()
    while not dispatch.orders.stop:
        if dispatch.await_orders(max(0.0, due_s - time.monotonic())):
            loop.follow_orders()
        if time.monotonic() >= due_s:
            loop.step(due_s + loop.interval_s)
            due_s = max(due_s + loop.interval_s, time.monotonic() + loop.interval_s / 4)
    loop.finish()


class _Loop:
    def __init__(self, name: str, source: LiveCamera, dispatch: Dispatch) -> None:
        self._name, self._source, self._dispatch = name, source, dispatch
        self._hub = ray.get_actor(calls.HUB)
        self._ration, self._thinning = Ration(random.random()), Thinning()
        self._recovery, self._replicas = Recovery(), set[str]()
        self._in_flight: deque[tuple[Ref, list[Frame]]] = deque()
        self._feeds: dict[str, Feed] = {}
        self._plays: list[Ref] = []
        self._cuts: tuple[Cut, ...] = ()
        self._told: Health | None = None
        self._frames = self._shed = 0
        dispatch.cutter = Cutter(source.rings["main"])

    @property
    def interval_s(self) -> float:
        return min(BATCH_SHARE * self._dispatch.orders.latency_s, MAX_SLEEP_S)

    def follow_orders(self) -> None:
        orders, rings = self._dispatch.orders, self._source.rings
        for stream in self._feeds.keys() - set(orders.watched):
            self._feeds.pop(stream).close()
        if fresh := rings.keys() & set(orders.watched) - self._feeds.keys():
            self._feeds |= {stream: Feed(rings[stream]) for stream in fresh}
            self._play()
        replicas = {name for route in orders.routes.values() for name in route.replicas}
        if replicas - self._replicas:
            self._recovery.hasten()
        self._replicas = replicas
        if orders.cuts != self._cuts:
            self._cuts = orders.cuts
            self._dispatch.cut(orders.cuts)

    def step(self, next_s: float) -> None:
        dispatch = self._dispatch
        while self._in_flight and calls.ready([self._in_flight[0][0]]):
            ref, earlier = self._in_flight.popleft()
            steering = dispatch.receive(ref, earlier)
            blind = self._recovery.is_due(steering.blind, time.monotonic())
            dispatch.lookout.steer(replace(steering, blind=blind), earlier)
        dispatch.pools.settle(dispatch.orders.latency_s)
        frames = self._admit(self._source.take())
        if len(self._in_flight) < MAX_BATCHES_IN_FLIGHT:
            self._analyse(frames, next_s)
        self._play()

    def finish(self) -> None:
        for ref, frames in self._in_flight:
            self._dispatch.receive(ref, frames)
        self._dispatch.finish(self._vitals())

    def _admit(self, frames: list[Frame]) -> list[Frame]:
        """The frames that there is room for. The rest are counted as shed."""
        orders, pools = self._dispatch.orders, self._dispatch.pools
        always = [pool for pool, route in orders.routes.items() if route.when == "always"]
        full = len(self._in_flight) >= MAX_BATCHES_IN_FLIGHT or all(map(pools.is_full, always))
        admitted = [] if full else self._ration.admit(frames, orders.max_fps, time.monotonic())
        if admitted and all(map(pools.is_down, always)):  # so that a still scene, too, is unknown
            self._dispatch.lookout.attention.look_again()
        self._shed += len(frames) - len(admitted)
        self._frames += len(admitted)
        return admitted

    def _analyse(self, frames: list[Frame], next_s: float) -> None:
        dispatch, orders = self._dispatch, self._dispatch.orders
        batch, looks = dispatch.lookout.prepare(frames, self._remaining_s)
        self._ration.charge(batch)
        vitals = self._vitals()
        news = bool(dispatch.media) or vitals.health != self._told
        if not self._thinning.should_send(batch, time.monotonic(), news=news):
            dispatch.cut((), frames)
            return
        batch = replace(batch, shown_size=self._source.size, layers="layers" in orders.watched)
        closing = vitals.health.state == "ended"
        rest_s = 0.0 if self._in_flight else next_s - time.monotonic() - REPLY_S
        self._in_flight.append((dispatch.send(batch, looks, vitals, closing, rest_s), frames))
        self._told = vitals.health

    def _remaining_s(self, frame: Frame) -> float:
        latency_s = self._dispatch.orders.latency_s
        return max(frame.time_s + latency_s - time.time(), MIN_WAIT_SHARE * latency_s)

    def _vitals(self) -> Vitals:
        source = self._source
        return Vitals(
            source.health,
            self._frames,
            self._shed + source.shed,
            source.damaged,
            source.reconnects,
            source.decoder,
            stirred=self._ration.stirred,
            cpu_s=time.process_time(),
        )

    def _play(self) -> None:
        """Sends the watched streams' packets. While the hub is behind, they wait in their rings."""
        done = calls.ready(self._plays)
        self._plays = [ref for ref in self._plays if ref not in done]
        if len(self._plays) < MAX_PLAYS_IN_FLIGHT:
            packets = {
                stream: taken for stream, feed in self._feeds.items() if (taken := feed.take())
            }
            if packets:
                self._plays.append(calls.send_packets(self._hub, self._name, packets))
