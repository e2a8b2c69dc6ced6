"""A camera's connections: assignment from the supervisor, looks to the pools, updates to fusion."""

import time
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import TypeVar

import ray

from actors.runtime import calls
from actors.runtime.calls import Pools, Ref
from passerby.media.cutter import Cutter
from passerby.messages.assignment import Assignment
from passerby.messages.events import Cut, Media
from passerby.messages.looks import NO_FRAMES, Batch
from passerby.messages.reports import CameraStats, CameraUpdate, Feedback, Reply
from passerby.messages.wire import pack
from passerby.pipeline.look_planner import LookPlanner
from passerby.video.frames import Frame

T = TypeVar("T")
Updates = Generator[CameraUpdate, Feedback, T]
"""Code that pauses to give fusion a update, and goes on when the feedback has come."""

RETRY_S, ANSWER_RETRY_S = 1.0, 0.05


class Dispatch:
    def __init__(self, camera: str, worker: str, *, replay: bool) -> None:
        self.assignment = Assignment({}, 1.0)
        self.planner = LookPlanner(live=not replay)
        self.pools = Pools(bounded=not replay)
        self.cutter: Cutter | None = None
        self._media: list[Media] = []
        """Cut, and waiting for the next update."""
        self._topology = b""
        """The last edit that fusion was given."""
        self._camera, self._worker = camera, worker
        self._supervisor = ray.get_actor(calls.SUPERVISOR)
        self._node = calls.own_address()
        self._node_id = ray.get_runtime_context().get_node_id()
        self._poll = self._ask()

    @property
    def has_news(self) -> bool:
        """Whether fusion needs a update even of a still scene."""
        return bool(self._media or self.pools.replies) or self.assignment.topology != self._topology

    def wait(self, timeout_s: float, answers: Sequence[Ref] = ()) -> bool:
        """Sleeps until one of those answers comes, or new assignment do. Tells if it was assignment."""
        timeout_s = max(timeout_s, 0)
        if self._poll not in ray.wait([self._poll, *answers], timeout=timeout_s)[0]:
            return False
        assignment: Assignment | None = calls.result(self._poll)
        if assignment is None:  # the supervisor is restarting
            time.sleep(min(timeout_s, ANSWER_RETRY_S if answers else RETRY_S))
        else:
            if assignment.stop:  # the last frames still need their pools
                assignment = replace(self.assignment, stop=True)
            self.assignment, self.planner.routes = assignment, assignment.routes
            self.pools.follow(assignment.routes)
        self._poll = self._ask()
        return assignment is not None

    def hand_over(
        self,
        batch: Batch,
        replies: Sequence[Reply],
        stats: CameraStats,
        frames: Sequence[Frame] = (),
        *,
        held_s: float = 0.0,
        closing: bool = False,
    ) -> Updates[Feedback]:
        """`frames` are those from which the feedback may want snapshots."""
        edit = self.assignment.topology if self.assignment.topology != self._topology else b""
        media, self._media, self._topology = tuple(self._media), [], self.assignment.topology
        failed = self.cutter.failed if self.cutter else 0
        stats = replace(stats, node=self._node, uncut=failed)
        feedback = yield CameraUpdate(batch, tuple(replies), stats, media, held_s, closing, edit)
        self.cut(feedback.cuts, frames)
        return feedback

    def cut(self, cuts: Sequence[Cut], frames: Sequence[Frame] = ()) -> None:
        if self.cutter:
            self._media += self.cutter.cut(cuts, frames)

    def finish(self, stats: CameraStats) -> Updates[None]:
        """Ends the open visits, and sees them and their clips to the hub."""
        yield from self.hand_over(NO_FRAMES, (), stats, closing=True)
        if self.cutter:
            self._media += self.cutter.close()
        if self._media:
            yield from self.hand_over(NO_FRAMES, (), stats, closing=True)

    def _ask(self) -> Ref:
        return self._supervisor.assignment.remote(
            self._camera, self._worker, self._node_id, pack(self.assignment)
        )
