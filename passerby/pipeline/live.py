"""The pipeline of a live camera. It wakes once for each batch, and sheds what does not fit."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

from passerby.messages.assignment import Assignment
from passerby.messages.reports import CameraStats, CameraUpdate, Feedback
from passerby.messages.status import Health
from passerby.pipeline.camera import CameraPipeline
from passerby.pipeline.dispatcher import Call, Dispatcher
from passerby.pipeline.look_planner import LookPlanner
from passerby.pipeline.open_batches import OpenBatches
from passerby.pipeline.pacing import (
    MIN_WAIT_SHARE,
    START_FRAMES,
    START_WAIT_S,
    BatchInterval,
    Heartbeat,
    RateLimiter,
    Recovery,
)
from passerby.video.feed import Feeds, PacketSink
from passerby.video.frames import Frame
from passerby.video.live import LiveCamera
from passerby.video.sleep_policy import Activity


class LivePipeline(CameraPipeline):
    def __init__(self, source: LiveCamera, pools: Dispatcher, viewers: PacketSink) -> None:
        # Chance keeps cameras that start together from calling the pools together ever after.
        planner = LookPlanner(sweep_pace=random.uniform(0.7, 1.3), timed=True)
        super().__init__(planner, pools, source.rings["main"])
        self._source, self._feeds = source, Feeds(source.rings, viewers)
        self._limiter, self._interval = RateLimiter(random.random()), BatchInterval()
        self._batches, self._heartbeat, self._recovery = OpenBatches(), Heartbeat(), Recovery()
        self._due_s = math.inf
        """When the next batch is decoded."""
        self._decoded: list[Frame] | None = None
        self._told: tuple[Health, int] | None = None
        """The health and the topology's version that fusion last heard."""
        self._frames = self._shed = 0

    @property
    def awaited(self) -> Sequence[Call]:
        return list(self._pools.awaited.values())

    def assign(self, assignment: Assignment, now_s: float) -> None:
        if assignment.replicas - self.assignment.replicas:
            self._recovery.hasten()
        if assignment.watched and not self.assignment.watched and self._due_s < math.inf:
            self._due_s = now_s
        super().assign(assignment, now_s)
        self._planner.attention.overloaded = assignment.max_fps is not None
        self._feeds.watch(self.assignment.watched)
        if assignment.stop:
            self._due_s = math.inf
            self._source.close()
        elif self._due_s == math.inf:  # A file plays once it is opened, so that waits for pools.
            self._source.start()
            self._due_s = now_s + random.uniform(0.3, 1) * self._next_interval_s(now_s)

    def hear(self, feedback: Feedback, now_s: float) -> None:
        frames, overloaded = self._batches.frames, self._planner.attention.overloaded
        self._cut(feedback.cuts, frames, now_s)
        self._batches.hear(feedback, now_s)
        self._planner.steer(feedback.steering, frames)
        self._recovery.owed |= feedback.blind
        if not self._pools.awaited and self._recovery.is_due(now_s, overloaded=overloaded):
            self._planner.attention.look_again()
        if fused := [frame for frame in frames if frame.pts_s < feedback.waiting_pts_s]:
            self._tell_decoder(fused[-1].pts_s)

    def _advance(self, now_s: float) -> CameraUpdate | None:
        batches = self._batches
        if self._decoded is not None:
            frames, self._decoded = self._decoded, None
            self._analyse(self._admit(frames, now_s), now_s)
            interval_s = self._next_interval_s(now_s)
            self._due_s = max(self._due_s + interval_s, now_s + interval_s / 4)
            self._feeds.send()
        is_next_due = now_s >= self._due_s
        if batches.is_due(self._pools.awaited, now_s) or (is_next_due and batches.is_holding):
            return self._take_update(now_s)
        if is_next_due:  # Decoding is a step of its own, so that deadlines count from its end.
            self._decoded = self._source.take()
        self.wake_s = min(self._due_s, batches.due_s)
        return None

    def _is_over(self) -> bool:
        return self.assignment.stop and not self._batches.is_open

    def _shown_size(self) -> tuple[int, int] | None:
        return self._source.size

    def _next_interval_s(self, now_s: float) -> float:
        attention, assignment = self._planner.attention, self.assignment
        has_time = not attention.overloaded
        expectant = attention.knows_nobody or self._source.sleeper.is_asleep
        return self._interval.next_interval_s(
            assignment.latency_s,
            now_s,
            watched=has_time and bool(assignment.watched),
            expectant=has_time and expectant,
        )

    def _tell_decoder(self, pts_s: float) -> None:
        """A camera that is in trouble, or has had no answers, cannot say that all is calm."""
        is_sure = self._source.health.state == "live" and not self._recovery.owed
        activity = self._planner.attention.activity(pts_s) if is_sure else Activity.BUSY
        self._source.sleeper.policy.hear(pts_s, activity)

    def _admit(self, frames: list[Frame], now_s: float) -> list[Frame]:
        """Returns the frames that there is room for, and counts the rest as shed."""
        assignment, pools = self.assignment, self._pools
        always = [pool for pool, route in assignment.routes.items() if route.when == "always"]
        full = self._batches.is_full or all(map(pools.is_full, always))
        admitted = [] if full else self._limiter.admit(frames, assignment.max_fps, now_s)
        if admitted and all(map(pools.is_down, always)):  # A still scene, too, must be unknown.
            self._planner.attention.look_again()
        self._shed += len(frames) - len(admitted)
        self._frames += len(admitted)
        return admitted

    def _analyse(self, frames: list[Frame], now_s: float) -> None:
        if self._batches.is_full:
            return
        batch, looks = self._planner.prepare(frames, self._remaining_s)
        self._limiter.charge(batch)
        changed = self._told != (self._source.health, self.assignment.version)
        is_beat = bool(frames) and self._source.sleeper.is_asleep
        news = changed or is_beat or bool(self._media or self._pools.replies)
        empty = self._planner.attention.knows_nobody
        if not self._heartbeat.should_send(batch, now_s, news=news, empty=empty):
            self._cut((), frames, now_s)
            if frames and not self._batches.is_open:
                self._tell_decoder(frames[-1].pts_s)
            return
        if looks:
            self._interval.charge(now_s, self.assignment.latency_s)
        for look in looks:
            self._pools.send(look, now_s)
        layers = "layers" in self.assignment.watched
        self._batches.hold(
            replace(batch, shown_size=self._source.size, layers=layers), frames, now_s
        )

    def _remaining_s(self, frame: Frame) -> float:
        latency_s = self.assignment.latency_s
        least_s = START_WAIT_S if self._frames <= START_FRAMES else 0
        return max(latency_s - self._source.age_s(frame), MIN_WAIT_SHARE * latency_s, least_s)

    def _take_update(self, now_s: float) -> CameraUpdate:
        batch, held_s = self._batches.take(now_s)
        replies, self._pools.replies = self._pools.replies, []
        self._interval.note(max((r.taken_s for r in replies if r.question.frames), default=0))
        update = self._update(batch, replies)
        self._told = update.stats.health, update.version
        return replace(update, held_s=held_s, closing=update.stats.health.state == "ended")

    def _stats(self) -> CameraStats:
        source = self._source
        shed, moved = self._shed + source.shed, self._limiter.moved
        return CameraStats(
            source.health,
            self._frames + source.sleeper.spared,
            shed,
            source.damaged,
            source.reconnects,
            source.decoder,
            moved,
            asleep=source.sleeper.is_asleep,
            awake_reason=source.sleeper.policy.awake_reason,
        )
