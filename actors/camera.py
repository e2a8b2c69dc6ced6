"""One camera's actor: it decodes frames, and dispatches looks to the pools."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

import ray
from ray.exceptions import RayError

from actors.runtime import calls, nodes, ray_logs
from passerby.config.topology import Topology
from passerby.errors import PasserbyError
from passerby.logs import configure_logs
from passerby.messages.mode import Mode
from passerby.messages.reports import Feedback
from passerby.messages.wire import pack, unpack

if TYPE_CHECKING:
    from passerby.pipeline.camera import CameraPipeline

HUB_WAIT_S = 10.0


class CameraActor:
    def __init__(self, name: str, worker: str, topology: Topology, mode: Mode) -> None:
        configure_logs()
        ray_logs.prune()
        self._pipeline = _pipeline(name, topology, mode)
        self._pipeline.mask(topology.cameras[name].mask_outlines)
        self._poll, self._node = calls.AssignmentPoll(name, worker), nodes.own_address()

    def next_update(self, feedback: bytes) -> bytes:
        """Takes fusion's feedback on the last update, and runs until there is another."""
        pipeline = self._pipeline
        if feedback:
            pipeline.hear(unpack(feedback, Feedback), time.monotonic())
        while not (update := pipeline.step(time.monotonic())):
            if assignment := self._poll.wait(pipeline.wake_s - time.monotonic(), pipeline.awaited):
                pipeline.assign(assignment, time.monotonic())
        stats = replace(update.stats, node=self._node, cpu_s=time.process_time())
        return pack(replace(update, stats=stats))


def _pipeline(name: str, topology: Topology, mode: Mode) -> "CameraPipeline":
    # These are imported here, so that the supervisor need not load the decoders to spawn a camera.
    from passerby.pipeline.dispatcher import Dispatcher
    from passerby.pipeline.live import LivePipeline
    from passerby.pipeline.replay import ReplayPipeline
    from passerby.video.live import BACKLOG_S, LiveCamera
    from passerby.video.recording import Recording
    from passerby.video.ring import PacketRing

    camera, pools = topology.cameras[name], Dispatcher(calls.RayReplicas(), mode)
    if mode.realtime:
        source = LiveCamera(camera, name, max(BACKLOG_S, 2 * topology.latency_s), _remember)
        return LivePipeline(source, pools, calls.Viewers(name))
    ring = PacketRing() if topology.data_dir else None
    return ReplayPipeline(Recording(camera, ring, _remember), pools, ring)


def _remember(place: str, fingerprint: str, accepted: bool) -> str:
    """Asks the hub which certificate is trusted, since a camera may run on any node."""
    try:
        hub: calls.Actor = ray.get_actor(calls.HUB)
        call = hub.remember_certificate.remote(place, fingerprint, accepted)
        return calls.message(call, str, HUB_WAIT_S)
    except (RayError, ValueError) as error:
        if isinstance(cause := getattr(error, "cause", None), PasserbyError):
            raise cause from None
        raise PasserbyError("the hub has yet to check its certificate. See the log") from None
