"""The supervisor's hold on one pool: its replicas, and how many it should have."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

import ray
import structlog
from ray.exceptions import RayError

from actors import spawning
from actors.detector import DetectorActor
from actors.segmentation import SegmentationActor
from passerby.errors import PasserbyError
from passerby.experts.expert import Traits
from passerby.pipeline.reports import Usage
from passerby.pipeline.routes import Route
from passerby.scheduling.scaling import SHRINK_AFTER, wanted_replicas
from passerby.sections.detectors import Pool, Segmentation
from passerby.status import PoolStatus
from passerby.wire import unpack

DRAIN_S = 5.0
RETRY_S = 5.0
REPLAY_RETRIES = 3

log = structlog.get_logger()


def pool_family(name: str, spec: Pool) -> str:
    return spawning.family("replica", name, spec.model_dump(exclude={"replicas", "when"}))


class ReplicaPool:
    def __init__(self, name: str, spec: Pool, replay: bool, changed: Callable[[], None]) -> None:
        self.name, self.spec = name, spec
        self.family = pool_family(name, spec)
        self.traits: Traits | None = None
        self.failure: PasserbyError | None = None
        self._replay, self._changed = replay, changed
        self._starting: dict[str, asyncio.Task[None]] = {}
        self._serving: list[str] = []
        self._draining: dict[str, float] = {}
        self._loads: deque[float] = deque(maxlen=SHRINK_AFTER)
        self._wanted = max(spec.replicas.min, 1)
        self._queue = 0.0
        self._restarts = 0
        self._retry_s = 0.0

    @property
    def names(self) -> set[str]:
        return {*self._starting, *self._serving, *self._draining}

    def route(self, turn: int) -> Route | None:
        """Each camera gets the replicas in another order, which spreads the cameras over them."""
        if self.traits is None:
            return None
        first = turn % max(len(self._serving), 1)
        return Route.to(self.spec, self.traits, (*self._serving[first:], *self._serving[:first]))

    def status(self) -> PoolStatus:
        provider = self.traits.provider if self.traits else ""
        load = round(self._loads[-1], 2) if self._loads else 0.0
        queue = round(self._queue, 2)
        return PoolStatus(len(self._serving), queue, provider, self._wanted, load, self._restarts)

    def measure(self, usage: Usage, elapsed_s: float) -> None:
        self._loads.append(usage.service_s / elapsed_s)
        self._queue = usage.waited_s / elapsed_s
        bounds = self.spec.replicas
        least = self._wanted if self._replay else max(bounds.min, usage.refused > 0)
        self._wanted = wanted_replicas(self._loads, self._wanted, least, bounds.max)

    def reconcile(self, alive: set[str]) -> None:
        for name in [name for name in self._serving if name not in alive]:
            log.warning("a replica died", pool=self.name)
            self._serving.remove(name)
            self._restarts += 1
        for name in alive - self.names:
            if name.startswith(self.family):
                self._await_loading(name)
        while self._count < self._wanted and time.monotonic() >= self._retry_s:
            self._await_loading(self._spawn())
        while self._count > self._wanted:
            self._retire()
        for name, until_s in list(self._draining.items()):
            if time.monotonic() >= until_s:
                spawning.kill(name)
                del self._draining[name]

    @property
    def _count(self) -> int:
        return len(self._starting) + len(self._serving)

    def _spawn(self) -> str:
        name, spec = spawning.new_name(self.family), self.spec
        retries = REPLAY_RETRIES if self._replay else 0
        spawning.spawn(
            SegmentationActor if isinstance(spec, Segmentation) else DetectorActor,
            name,
            spec,
            # The least that a pool needs must fit on any machine; the rest wait for a free core.
            num_cpus=spec.threads if self._count >= max(spec.replicas.min, 1) else 0,
            num_gpus=spec.gpu if spec.provider in ("cuda", "tensorrt") else 0,
            max_restarts=retries,
            max_task_retries=retries,
        )
        return name

    def _retire(self) -> None:
        if self._starting:
            name, loading = self._starting.popitem()
            loading.cancel()
            spawning.kill(name)
        else:
            self._draining[self._serving.pop()] = time.monotonic() + DRAIN_S

    def _await_loading(self, name: str) -> None:
        self._starting[name] = asyncio.create_task(self._load(name))

    async def _load(self, name: str) -> None:
        try:
            self.traits, self.failure = unpack(await ray.get_actor(name).load.remote()), None
            self._serving.append(name)
        except (RayError, ValueError) as error:
            self.failure = spawning.as_failure(error, f"The pool {self.name}")
            self._retry_s = time.monotonic() + RETRY_S
            spawning.kill(name)
        del self._starting[name]
        self._changed()
