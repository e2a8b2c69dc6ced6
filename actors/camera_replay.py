"""A camera actor's loop over recorded video."""

from collections.abc import Callable, Sequence
from functools import partial

from actors.dispatch import Dispatch
from passerby.events.cutter import Cutter
from passerby.messages import Batch, Look, Steering
from passerby.pipeline.replay import replay
from passerby.pipeline.reports import Vitals
from passerby.status import Health
from passerby.topology import Topology
from passerby.video.frames import Frame
from passerby.video.recording import Recording
from passerby.video.ring import PacketRing


def play(name: str, topology: Topology, dispatch: Dispatch) -> str | None:
    """Gives the recording's warning, if it was cut off or damaged."""
    ring = PacketRing() if topology.data_dir else None
    dispatch.cutter = None if ring is None else Cutter(ring)
    recording, count = Recording(topology.cameras[name], ring), 0

    def vitals(health: Health) -> Vitals:
        return Vitals(health, count, damaged=recording.damaged, decoder=recording.decoder)

    def send(batch: Batch, looks: list[Look], frames: Sequence[Frame]) -> Callable[[], Steering]:
        nonlocal count
        count += len(frames)
        dispatch.pools.settle()
        return partial(
            dispatch.receive, dispatch.send(batch, looks, vitals(Health("live"))), frames
        )

    routes = dispatch.orders.routes
    while not all(pool in routes and routes[pool].replicas for pool in topology.pools):
        dispatch.await_orders(1)
        routes = dispatch.orders.routes
        if dispatch.orders.stop:
            return None
    for _ in replay(recording, dispatch.lookout, send):
        dispatch.await_orders(0)
        if dispatch.orders.stop:
            return None
    dispatch.finish(vitals(Health("ended")))
    return recording.warning
