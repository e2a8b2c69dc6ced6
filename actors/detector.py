"""A replica of a detector pool. It keeps no state and calls nobody."""

from typing import TYPE_CHECKING

import ray

from actors.runtime import ray_logs
from passerby.config.detectors import Pool
from passerby.experts.model_files import Files, unpacked
from passerby.logs import configure_logs
from passerby.messages.looks import Look
from passerby.messages.wire import pack, unpack
from passerby.pipeline.look_queue import LookQueue

if TYPE_CHECKING:
    from passerby.pipeline.replica import Replica


class DetectorActor:
    def __init__(self, pool: Pool) -> None:
        configure_logs()
        ray_logs.prune()
        self._pool = pool
        self._replica: Replica | None = None
        self._queue = LookQueue(lambda looks: self._loaded().answer_all(looks))

    def node(self) -> str:
        """Returns where it runs. The call also shows that its model has not hung."""
        with self._queue.turn:
            return str(ray.get_runtime_context().get_node_id())

    def load(self, files: Files | None = None) -> bytes:
        """Loads the model and gives its Traits. It raises here, not in the constructor, because
        Ray passes on only a method's exception whole."""
        with self._queue.turn:
            if files and self._replica is None:
                self._pool = unpacked(self._pool, files)
            return pack(self._loaded().traits)

    def look(self, look: bytes) -> bytes:
        return pack(self._queue.answer(unpack(look, Look)))

    def _loaded(self) -> "Replica":
        if self._replica is None:
            from passerby.pipeline.replica import load_replica  # not in those who spawn it

            self._replica = load_replica(self._pool)
        return self._replica
