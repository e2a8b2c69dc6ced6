"""A camera actor's loop over a live source. It wakes once for each batch."""

import random
import time
from dataclasses import replace

import ray

from actors.dispatch import Dispatch, Parcels
from actors.runtime import calls
from actors.runtime.calls import Ref
from passerby.config.topology import Topology
from passerby.media.cutter import Cutter
from passerby.messages.events import Cut
from passerby.messages.reports import Vitals
from passerby.messages.status import Health
from passerby.pipeline.handover import Handover
from passerby.pipeline.pacing import MIN_WAIT_SHARE, Cadence, Ration, Recovery, Thinning
from passerby.video.feed import Feed
from passerby.video.frames import Frame
from passerby.video.live import BACKLOG_S, LiveCamera

MAX_PLAYS_IN_FLIGHT = 3


def watch(name: str, topology: Topology, dispatch: Dispatch) -> Parcels[None]:
    # A file starts to play when it is opened, so that waits until someone can look at it.
    while not dispatch.orders.routes and not dispatch.orders.stop:
        dispatch.wait(1)
    if dispatch.orders.stop:
        return
    source = LiveCamera(topology.cameras[name], name, max(BACKLOG_S, 2 * topology.latency_s))
    source.start()
    loop = _Loop(name, source, dispatch)
    # Cameras that start together must not all call the pools at the same moment ever after.
    due_s = time.monotonic() + random.uniform(0.3, 1) * loop.next_interval_s()
    loop.follow_orders()
    while not dispatch.orders.stop:
        yield from loop.attend(due_s)
        if time.monotonic() >= due_s:
            yield from loop.step()
            interval_s = loop.next_interval_s()
            due_s = max(due_s + interval_s, time.monotonic() + interval_s / 4)
    yield from loop.finish()


class _Loop:
    def __init__(self, name: str, source: LiveCamera, dispatch: Dispatch) -> None:
        self._name, self._source, self._dispatch = name, source, dispatch
        self._hub = ray.get_actor(calls.HUB)
        self._ration, self._thinning = Ration(random.random()), Thinning()
        self._recovery, self._replicas = Recovery(), set[str]()
        self._handover, self._cadence = Handover(), Cadence()
        self._feeds: dict[str, Feed] = {}
        self._plays: list[Ref] = []
        self._cuts: tuple[Cut, ...] = ()
        self._told: Health | None = None
        self._frames = self._shed = 0
        dispatch.cutter = Cutter(source.rings["main"])

    def next_interval_s(self) -> float:
        return self._cadence.next_interval_s(self._dispatch.orders.latency_s)

    def follow_orders(self) -> None:
        orders, rings = self._dispatch.orders, self._source.rings
        for stream in self._feeds.keys() - set(orders.watched):
            self._feeds.pop(stream).close()
        if fresh := rings.keys() & set(orders.watched) - self._feeds.keys():
            self._feeds |= {stream: Feed(rings[stream]) for stream in fresh}
            self._play()
        self._dispatch.lookout.attention.thrifty = orders.max_fps is not None
        replicas = {name for route in orders.routes.values() for name in route.replicas}
        if replicas - self._replicas:
            self._recovery.hasten()
        self._replicas = replicas
        if orders.cuts != self._cuts:
            self._cuts = orders.cuts
            self._dispatch.cut(orders.cuts)

    def attend(self, until_s: float) -> Parcels[None]:
        """Gives fusion what is due; or else sleeps until then, or until something comes."""
        dispatch, handover = self._dispatch, self._handover
        awaited, now_s = dispatch.pools.awaited, time.monotonic()
        if handover.is_due(awaited, now_s):
            yield from self._hand_over()
            return
        if dispatch.wait(min(until_s, handover.due_s) - now_s, list(awaited.values())):
            self.follow_orders()
        dispatch.pools.settle(dispatch.orders.latency_s)

    def step(self) -> Parcels[None]:
        if self._handover.is_holding:
            yield from self._hand_over()
        frames = self._admit(self._source.take())
        if not self._handover.is_full:
            self._analyse(frames)
        self._play()

    def finish(self) -> Parcels[None]:
        while self._handover.is_open:
            yield from self.attend(time.monotonic() + 1)
        yield from self._dispatch.finish(self._vitals())

    def _hand_over(self) -> Parcels[None]:
        dispatch, handover, vitals = self._dispatch, self._handover, self._vitals()
        (batch, held_s), frames = handover.take(time.monotonic()), handover.frames
        replies, dispatch.pools.replies, self._told = dispatch.pools.replies, [], vitals.health
        self._cadence.note(max((r.taken_s for r in replies if r.question.frames), default=0))
        feedback = yield from dispatch.hand_over(
            batch, replies, vitals, frames, held_s=held_s, closing=vitals.health.state == "ended"
        )
        handover.hear(feedback, time.monotonic())
        thrifty = dispatch.lookout.attention.thrifty
        blind = self._recovery.is_due(feedback.steering.blind, time.monotonic(), thrifty=thrifty)
        dispatch.lookout.steer(replace(feedback.steering, blind=blind), frames)

    def _admit(self, frames: list[Frame]) -> list[Frame]:
        """The frames that there is room for. The rest are counted as shed."""
        orders, pools = self._dispatch.orders, self._dispatch.pools
        always = [pool for pool, route in orders.routes.items() if route.when == "always"]
        full = self._handover.is_full or all(map(pools.is_full, always))
        admitted = [] if full else self._ration.admit(frames, orders.max_fps, time.monotonic())
        if admitted and all(map(pools.is_down, always)):  # so that a still scene, too, is unknown
            self._dispatch.lookout.attention.look_again()
        self._shed += len(frames) - len(admitted)
        self._frames += len(admitted)
        return admitted

    def _analyse(self, frames: list[Frame]) -> None:
        dispatch, orders = self._dispatch, self._dispatch.orders
        batch, looks = dispatch.lookout.prepare(frames, self._remaining_s)
        self._ration.charge(batch)
        news = dispatch.has_news or self._source.health != self._told
        if not self._thinning.should_send(batch, time.monotonic(), news=news):
            dispatch.cut((), frames)
            return
        for look in looks:
            dispatch.pools.send(look)
        batch = replace(batch, shown_size=self._source.size, layers="layers" in orders.watched)
        self._handover.hold(batch, frames, time.monotonic())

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
