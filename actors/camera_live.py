"""A camera actor's loop over a live source. It wakes once for each batch."""

import random
import time
from dataclasses import replace

import ray

from actors.dispatch import Dispatch, Updates
from actors.runtime import calls
from actors.runtime.calls import Ref
from passerby.config.topology import Topology
from passerby.media.cutter import Cutter
from passerby.messages.events import Cut
from passerby.messages.reports import CameraStats
from passerby.messages.status import Health
from passerby.pipeline.open_batches import OpenBatches
from passerby.pipeline.pacing import MIN_WAIT_SHARE, BatchInterval, Heartbeat, RateLimiter, Recovery
from passerby.video.feed import Feed
from passerby.video.frames import Frame
from passerby.video.live import BACKLOG_S, LiveCamera

MAX_PLAYS_IN_FLIGHT = 3


def watch(name: str, topology: Topology, dispatch: Dispatch) -> Updates[None]:
    # A file starts to play when it is opened, so that waits until someone can look at it.
    while not dispatch.assignment.routes and not dispatch.assignment.stop:
        dispatch.wait(1)
    if dispatch.assignment.stop:
        return
    source = LiveCamera(topology.cameras[name], name, max(BACKLOG_S, 2 * topology.latency_s))
    source.start()
    loop = _Loop(name, source, dispatch)
    # Cameras that start together must not all call the pools at the same moment ever after.
    due_s = time.monotonic() + random.uniform(0.3, 1) * loop.next_interval_s()
    loop.follow_assignment()
    while not dispatch.assignment.stop:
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
        self._limiter, self._heartbeat = RateLimiter(random.random()), Heartbeat()
        self._recovery, self._replicas = Recovery(), set[str]()
        self._batches, self._interval = OpenBatches(), BatchInterval()
        self._feeds: dict[str, Feed] = {}
        self._plays: list[Ref] = []
        self._cuts: tuple[Cut, ...] = ()
        self._told: Health | None = None
        self._frames = self._shed = 0
        dispatch.cutter = Cutter(source.rings["main"])

    def next_interval_s(self) -> float:
        return self._interval.next_interval_s(self._dispatch.assignment.latency_s)

    def follow_assignment(self) -> None:
        assignment, rings = self._dispatch.assignment, self._source.rings
        for stream in self._feeds.keys() - set(assignment.watched):
            self._feeds.pop(stream).close()
        if fresh := rings.keys() & set(assignment.watched) - self._feeds.keys():
            self._feeds |= {stream: Feed(rings[stream]) for stream in fresh}
            self._play()
        self._dispatch.planner.attention.overloaded = assignment.max_fps is not None
        replicas = {name for route in assignment.routes.values() for name in route.replicas}
        if replicas - self._replicas:
            self._recovery.hasten()
        self._replicas = replicas
        if assignment.cuts != self._cuts:
            self._cuts = assignment.cuts
            self._dispatch.cut(assignment.cuts)

    def attend(self, until_s: float) -> Updates[None]:
        """Gives fusion what is due; or else sleeps until then, or until something comes."""
        dispatch, batches = self._dispatch, self._batches
        awaited, now_s = dispatch.pools.awaited, time.monotonic()
        if batches.is_due(awaited, now_s):
            yield from self._hand_over()
            return
        if dispatch.wait(min(until_s, batches.due_s) - now_s, list(awaited.values())):
            self.follow_assignment()
        dispatch.pools.settle(dispatch.assignment.latency_s)

    def step(self) -> Updates[None]:
        if self._batches.is_holding:
            yield from self._hand_over()
        frames = self._admit(self._source.take())
        if not self._batches.is_full:
            self._analyse(frames)
        self._play()

    def finish(self) -> Updates[None]:
        while self._batches.is_open:
            yield from self.attend(time.monotonic() + 1)
        yield from self._dispatch.finish(self._stats())

    def _hand_over(self) -> Updates[None]:
        dispatch, batches, stats = self._dispatch, self._batches, self._stats()
        (batch, held_s), frames = batches.take(time.monotonic()), batches.frames
        replies, dispatch.pools.replies, self._told = dispatch.pools.replies, [], stats.health
        self._interval.note(max((r.taken_s for r in replies if r.question.frames), default=0))
        feedback = yield from dispatch.hand_over(
            batch, replies, stats, frames, held_s=held_s, closing=stats.health.state == "ended"
        )
        batches.hear(feedback, time.monotonic())
        overloaded = dispatch.planner.attention.overloaded
        blind = self._recovery.is_due(
            feedback.steering.blind, time.monotonic(), overloaded=overloaded
        )
        dispatch.planner.steer(replace(feedback.steering, blind=blind), frames)

    def _admit(self, frames: list[Frame]) -> list[Frame]:
        """The frames that there is room for. The rest are counted as shed."""
        assignment, pools = self._dispatch.assignment, self._dispatch.pools
        always = [pool for pool, route in assignment.routes.items() if route.when == "always"]
        full = self._batches.is_full or all(map(pools.is_full, always))
        admitted = [] if full else self._limiter.admit(frames, assignment.max_fps, time.monotonic())
        if admitted and all(map(pools.is_down, always)):  # so that a still scene, too, is unknown
            self._dispatch.planner.attention.look_again()
        self._shed += len(frames) - len(admitted)
        self._frames += len(admitted)
        return admitted

    def _analyse(self, frames: list[Frame]) -> None:
        dispatch, assignment = self._dispatch, self._dispatch.assignment
        batch, looks = dispatch.planner.prepare(frames, self._remaining_s)
        self._limiter.charge(batch)
        news = dispatch.has_news or self._source.health != self._told
        if not self._heartbeat.should_send(batch, time.monotonic(), news=news):
            dispatch.cut((), frames)
            return
        for look in looks:
            dispatch.pools.send(look)
        batch = replace(batch, shown_size=self._source.size, layers="layers" in assignment.watched)
        self._batches.hold(batch, frames, time.monotonic())

    def _remaining_s(self, frame: Frame) -> float:
        latency_s = self._dispatch.assignment.latency_s
        return max(frame.time_s + latency_s - time.time(), MIN_WAIT_SHARE * latency_s)

    def _stats(self) -> CameraStats:
        source = self._source
        return CameraStats(
            source.health,
            self._frames,
            self._shed + source.shed,
            source.damaged,
            source.reconnects,
            source.decoder,
            moved=self._limiter.moved,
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
