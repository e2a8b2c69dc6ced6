"""A camera's connections: orders from the supervisor, looks to the pools, parcels to fusion."""

import time
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import TypeVar

import ray

from actors.runtime import calls
from actors.runtime.calls import Pools, Ref
from passerby.media.cutter import Cutter
from passerby.messages.assignment import Orders
from passerby.messages.events import Cut, Media
from passerby.messages.looks import NO_FRAMES, Batch
from passerby.messages.reports import Feedback, Parcel, Reply, Vitals
from passerby.messages.wire import pack
from passerby.pipeline.lookout import Lookout
from passerby.video.frames import Frame

T = TypeVar("T")
Parcels = Generator[Parcel, Feedback, T]
"""Code that pauses to give fusion a parcel, and goes on when the feedback has come."""

RETRY_S, ANSWER_RETRY_S = 1.0, 0.05


class Dispatch:
    def __init__(self, camera: str, crew: str, *, replay: bool) -> None:
        self.orders = Orders({}, 1.0)
        self.lookout = Lookout(live=not replay)
        self.pools = Pools(bounded=not replay)
        self.cutter: Cutter | None = None
        self._media: list[Media] = []
        """Cut, and waiting for the next parcel."""
        self._topology = b""
        """The last edit that fusion was given."""
        self._camera, self._crew = camera, crew
        self._supervisor = ray.get_actor(calls.SUPERVISOR)
        self._node = calls.own_address()
        self._node_id = ray.get_runtime_context().get_node_id()
        self._poll = self._ask()

    @property
    def has_news(self) -> bool:
        """Whether fusion needs a parcel even of a still scene."""
        return bool(self._media or self.pools.replies) or self.orders.topology != self._topology

    def wait(self, timeout_s: float, answers: Sequence[Ref] = ()) -> bool:
        """Sleeps until one of those answers comes, or new orders do. Tells if it was orders."""
        timeout_s = max(timeout_s, 0)
        if self._poll not in ray.wait([self._poll, *answers], timeout=timeout_s)[0]:
            return False
        orders: Orders | None = calls.result(self._poll)
        if orders is None:  # the supervisor is restarting
            time.sleep(min(timeout_s, ANSWER_RETRY_S if answers else RETRY_S))
        else:
            if orders.stop:  # the last frames still need their pools
                orders = replace(self.orders, stop=True)
            self.orders, self.lookout.routes = orders, orders.routes
            self.pools.follow(orders.routes)
        self._poll = self._ask()
        return orders is not None

    def hand_over(
        self,
        batch: Batch,
        replies: Sequence[Reply],
        vitals: Vitals,
        frames: Sequence[Frame] = (),
        *,
        held_s: float = 0.0,
        closing: bool = False,
    ) -> Parcels[Feedback]:
        """`frames` are those from which the feedback may want snapshots."""
        edit = self.orders.topology if self.orders.topology != self._topology else b""
        media, self._media, self._topology = tuple(self._media), [], self.orders.topology
        failed = self.cutter.failed if self.cutter else 0
        vitals = replace(vitals, node=self._node, uncut=failed)
        feedback = yield Parcel(batch, tuple(replies), vitals, media, held_s, closing, edit)
        self.cut(feedback.cuts, frames)
        return feedback

    def cut(self, cuts: Sequence[Cut], frames: Sequence[Frame] = ()) -> None:
        if self.cutter:
            self._media += self.cutter.cut(cuts, frames)

    def finish(self, vitals: Vitals) -> Parcels[None]:
        """Ends the open visits, and sees them and their clips to the hub."""
        yield from self.hand_over(NO_FRAMES, (), vitals, closing=True)
        if self.cutter:
            self._media += self.cutter.close()
        if self._media:
            yield from self.hand_over(NO_FRAMES, (), vitals, closing=True)

    def _ask(self) -> Ref:
        return self._supervisor.orders.remote(
            self._camera, self._crew, self._node_id, pack(self.orders)
        )
