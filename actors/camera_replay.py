"""A camera actor's loop over recorded video."""

from actors.dispatch import Dispatch, Updates
from passerby.config.topology import Topology
from passerby.media.cutter import Cutter
from passerby.messages.reports import CameraStats
from passerby.messages.status import Health
from passerby.pipeline.replay import replay
from passerby.video.recording import Recording
from passerby.video.ring import PacketRing


def play(name: str, topology: Topology, dispatch: Dispatch) -> Updates[str | None]:
    """Gives the recording's warning, if it was cut off or damaged."""
    ring = PacketRing() if topology.data_dir else None
    dispatch.cutter = None if ring is None else Cutter(ring)
    recording, count = Recording(topology.cameras[name], ring), 0

    def stats(health: Health) -> CameraStats:
        return CameraStats(health, count, damaged=recording.damaged, decoder=recording.decoder)

    routes = dispatch.assignment.routes
    while not all(pool in routes and routes[pool].replicas for pool in topology.pools):
        dispatch.wait(1)
        routes = dispatch.assignment.routes
        if dispatch.assignment.stop:
            return None
    for batch, refs, frames in replay(recording, dispatch.planner, dispatch.pools.send):
        count += len(batch.stamps)
        replies = dispatch.pools.insist(refs)
        feedback = yield from dispatch.hand_over(batch, replies, stats(Health("live")), frames)
        dispatch.planner.steer(feedback.steering, frames)
        dispatch.wait(0)
        if dispatch.assignment.stop:
            return None
    yield from dispatch.finish(stats(Health("ended")))
    return recording.warning
