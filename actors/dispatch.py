"""A camera's connections: orders from the supervisor, looks to the pools, parcels to fusion."""

import time
from collections.abc import Sequence
from dataclasses import replace

import ray

from actors import calls
from actors.calls import Actor, Pools, Ref
from passerby.events.cutter import Cutter
from passerby.events.event import Cut, Media
from passerby.messages import Batch, Look, Steering
from passerby.pipeline.lookout import Lookout
from passerby.pipeline.reports import Feedback, Parcel, Vitals
from passerby.pipeline.routes import Orders
from passerby.video.frames import Frame
from passerby.wire import pack

RETRY_S = 1.0
NO_FRAMES = Batch((), (), {})


class Dispatch:
    def __init__(self, camera: str, crew: str, fusion: Actor, *, replay: bool) -> None:
        self.orders = Orders({}, 1.0)
        self.lookout = Lookout()
        self.pools = Pools(bounded=not replay)
        self.cutter: Cutter | None = None
        self.media: list[Media] = []
        """Cut, and waiting for the next parcel."""
        self._camera, self._crew, self._fusion = camera, crew, fusion
        self._supervisor = ray.get_actor(calls.SUPERVISOR)
        self._node = calls.own_address()
        self._node_id = ray.get_runtime_context().get_node_id()
        self._poll = self._ask()

    def await_orders(self, timeout_s: float) -> bool:
        """Sleeps that long, unless new orders come first. Tells whether they did."""
        if not ray.wait([self._poll], timeout=timeout_s)[0]:
            return False
        orders: Orders | None = calls.result(self._poll)
        if orders is None:  # the supervisor is restarting
            time.sleep(min(timeout_s, RETRY_S))
        else:
            if orders.stop:  # the last frames still need their pools
                orders = replace(self.orders, stop=True)
            self.orders, self.lookout.routes = orders, orders.routes
            self.pools.follow(orders.routes)
        self._poll = self._ask()
        return orders is not None

    def send(
        self,
        batch: Batch,
        looks: Sequence[Look],
        vitals: Vitals,
        closing: bool = False,
        rest_s: float = 0.0,
    ) -> Ref:
        """Gives the pending feedback."""
        answers = [self.pools.send(look) for look in looks]
        media, self.media = tuple(self.media), []
        parcel = Parcel(batch, replace(vitals, node=self._node), media, closing, rest_s)
        return calls.send_parcel(self._fusion, parcel, answers)

    def receive(self, ref: Ref, frames: Sequence[Frame]) -> Steering:
        """Waits for a batch's feedback. If fusion has died, so does the camera."""
        feedback: Feedback = calls.message(ref)
        self.cut(feedback.cuts, frames)
        return feedback.steering

    def cut(self, cuts: Sequence[Cut], frames: Sequence[Frame] = ()) -> None:
        if self.cutter:
            self.media += self.cutter.cut(cuts, frames)

    def finish(self, vitals: Vitals) -> None:
        """Ends the open visits, and sees them and their clips to the hub."""
        self.receive(self.send(NO_FRAMES, (), vitals, closing=True), ())
        if self.cutter:
            self.media += self.cutter.close()
        if self.media:
            self.receive(self.send(NO_FRAMES, (), vitals, closing=True), ())

    def _ask(self) -> Ref:
        return self._supervisor.orders.remote(
            self._camera, self._crew, self._node_id, pack(self.orders)
        )
