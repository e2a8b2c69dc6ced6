"""A camera actor's loop over recorded video."""

from actors.dispatch import Dispatch, Parcels
from passerby.config.topology import Topology
from passerby.media.cutter import Cutter
from passerby.messages.reports import Vitals
from passerby.messages.status import Health
from passerby.pipeline.replay import replay
from passerby.video.recording import Recording
from passerby.video.ring import PacketRing


def play(name: str, topology: Topology, dispatch: Dispatch) -> Parcels[str | None]:
    """Gives the recording's warning, if it was cut off or damaged."""
    ring = PacketRing() if topology.data_dir else None
    dispatch.cutter = None if ring is None else Cutter(ring)
    recording, count = Recording(topology.cameras[name], ring), 0

    def vitals(health: Health) -> Vitals:
        return Vitals(health, count, damaged=recording.damaged, decoder=recording.decoder)

    routes = dispatch.orders.routes
    while not all(pool in routes and routes[pool].replicas for pool in topology.pools):
        dispatch.wait(1)
        routes = dispatch.orders.routes
        if dispatch.orders.stop:
            return None
    for batch, refs, frames in replay(recording, dispatch.lookout, dispatch.pools.send):
        count += len(batch.stamps)
        replies = dispatch.pools.insist(refs)
        feedback = yield from dispatch.hand_over(batch, replies, vitals(Health("live")), frames)
        dispatch.lookout.steer(feedback.steering, frames)
        dispatch.wait(0)
        if dispatch.orders.stop:
            return None
    yield from dispatch.finish(vitals(Health("ended")))
    return recording.warning
