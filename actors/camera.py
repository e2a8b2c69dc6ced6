"""One camera's actor. It works inside fusion's long poll, where Ray costs it least."""

from actors.runtime import ray_logs
from passerby.config.topology import Topology
from passerby.logs import configure_logs
from passerby.messages.wire import pack, unpack


class CameraActor:
    def __init__(self, name: str, worker: str, topology: Topology, replay: bool) -> None:
        configure_logs()
        ray_logs.prune()
        # Imported here, so that those who only spawn this actor do not load the decoders.
        from actors.camera_live import watch
        from actors.camera_replay import play
        from actors.dispatch import Dispatch

        dispatch = Dispatch(name, worker, replay=replay)
        self._updates = (play if replay else watch)(name, topology, dispatch)

    def next_update(self, feedback: bytes) -> bytes:
        """Takes the Feedback on the last CameraUpdate, and runs until there is another.

        When it has been told to stop, or its recording has ended, it gives any warning instead.
        """
        try:
            return pack(self._updates.send(unpack(feedback)))
        except StopIteration as end:
            return pack(end.value)
