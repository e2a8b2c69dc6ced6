"""One camera's actor. It lives inside one long call, where Ray costs it least."""

from actors import ray_logs
from actors.calls import Actor
from passerby.logs import configure_logs
from passerby.topology import Topology


class CameraActor:
    def __init__(self, name: str, crew: str, topology: Topology, fusion: Actor) -> None:
        configure_logs()
        ray_logs.prune()
        self._name, self._crew, self._topology, self._fusion = name, crew, topology, fusion
        self._has_run = False

    def run(self, replay: bool) -> str | None:
        """Returns when told to stop, or with any warning at the end of a replayed recording.

        A restarted supervisor calls it again, and so learns when the first call has ended.
        """
        if self._has_run:
            return None
        self._has_run = True
        # Imported here, so that those who only spawn this actor do not load the decoders.
        from actors.camera_live import watch
        from actors.camera_replay import play
        from actors.dispatch import Dispatch

        dispatch = Dispatch(self._name, self._crew, self._fusion, replay=replay)
        return (play if replay else watch)(self._name, self._topology, dispatch)
