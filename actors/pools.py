"""The supervisor's hold on one pool's replicas.

The base replicas, the fewest that the pool may have, reserve no core, so that they fit on any
machine, and sit with the cameras. Each extra one asks Ray for its cores. One that does not fit
stays pending, which is what Ray's autoscaler adds a node for.
"""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import ray
import structlog
from ray.exceptions import RayError

from actors.detector import DetectorActor
from actors.runtime import ray_logs, spawning
from actors.runtime.calls import Ref
from actors.segmentation import SegmentationActor
from passerby.config.detectors import Pool, Segmentation
from passerby.control.placement import spread
from passerby.control.pool_schedule import PoolSchedule, gpu_share
from passerby.errors import PasserbyError
from passerby.experts import model_files as model_files
from passerby.messages.assignment import Route
from passerby.messages.plan import Plan
from passerby.messages.status import PoolStatus
from passerby.messages.supervision import Work
from passerby.messages.traits import Traits
from passerby.messages.wire import unpack

DRAIN_S = 4.0  # for cameras to hear that a replica is going. Then its queue has to empty
HUNG_S = 10.0  # beyond the time that a full queue would take
FIRST_LOOK_S = {"tensorrt": 600.0}  # it builds its engines then
UNPLACED_S = 10.0
LOAD_S = 300.0
RETRY_S = 5.0
REPLAY_RETRIES = 3

log = structlog.get_logger()


def pool_family(name: str, spec: Pool) -> str:
    settings = spec.model_dump(exclude={"replicas", "when"})
    return spawning.family("replica", name, (settings, model_files.stamps(spec)))


@dataclass
class ReplicaState:
    name: str
    node: str | None = None
    """None until Ray has found it one."""
    serving: bool = False
    spawned_s: float = field(default_factory=time.monotonic)
    task: asyncio.Task[None] | None = None
    """Its loading, or a check that it still answers."""

    @property
    def is_base(self) -> bool:
        return self.name.endswith("-base")


class ReplicaPool:
    def __init__(self, name: str, plan: Plan, on_change: Callable[[], None]) -> None:
        spec = plan.topology.pools[name]
        self.name, self.family = name, pool_family(name, spec)
        self.schedule = PoolSchedule(name, spec)
        self.traits: Traits | None = None
        self.failure: PasserbyError | None = None
        self._replay, self._cluster, self._on_change = plan.replay, plan.cluster, on_change
        self._replicas: dict[str, ReplicaState] = {}
        self._draining: dict[str, asyncio.Task[None]] = {}
        self._files: Ref | None = None
        self._restarts = self._cameras = 0
        self._retry_s = 0.0

    @property
    def names(self) -> set[str]:
        return {*self._replicas, *self._draining}

    @property
    def serving(self) -> dict[str, str]:
        """The node of each replica that takes looks."""
        return {r.name: r.node for r in self._replicas.values() if r.serving and r.node}

    def route(self, camera: str) -> Route | None:
        if self.traits is None:
            return None
        replicas = self.schedule.replicas_for(camera, list(self.serving))
        return Route.to(
            self.schedule.spec, self.traits, tuple(self.serving) if self._replay else replicas
        )

    def status(self) -> PoolStatus:
        schedule, provider = self.schedule, self.traits.provider if self.traits else ""
        queue, load = round(schedule.queue, 2), round(schedule.load, 2)
        return PoolStatus(len(self.serving), queue, provider, schedule.wanted, load, self._restarts)

    def problem(self, scarce: bool) -> str | None:
        if self.failure:
            return str(self.failure)
        long_ago_s = time.monotonic() - UNPLACED_S
        unplaced = any(not r.node and r.spawned_s < long_ago_s for r in self._replicas.values())
        if unplaced and not self.serving and gpu_share(self.schedule.spec):
            return f"The pool {self.name} is waiting for a node with a free GPU."
        return self.schedule.shortage(len(self.serving), unplaced, scarce)

    def measure(self, work: Mapping[str, Work], elapsed_s: float, hosts: int) -> None:
        before = self.schedule.wanted
        if self.traits:
            self.schedule.measure(work, elapsed_s, hosts)
        if self._replay:  # a look that found no replica would change the result
            self.schedule.wanted = max(self.schedule.wanted, before)

    def adopt(self, alive: set[str]) -> None:
        for name in sorted(alive):
            if name.startswith(self.family):
                self._load(ReplicaState(name))
        self.schedule.wanted = max(self.schedule.wanted, len(self._replicas))

    def reconcile(self, alive: set[str], hosts: Sequence[str], cameras: int) -> None:
        """`hosts` are the nodes for base replicas."""
        self._cameras, schedule = cameras, self.schedule
        for replica in list(self._replicas.values()):
            if replica.serving and replica.name not in alive:
                self._lose(replica, "died")
            elif replica.serving and schedule.suspect and not replica.task and not self._replay:
                replica.task = asyncio.create_task(self._check(replica))
        schedule.suspect = False
        wanted = max(schedule.wanted, schedule.least(len(hosts)))
        base = 0 if gpu_share(schedule.spec) else min(max(schedule.least(len(hosts)), 1), wanted)
        self._keep_base(base, hosts)
        extras = [replica for replica in self._replicas.values() if not replica.is_base]
        for _ in range(wanted - base - len(extras)):
            self._spawn(None)
        for replica in sorted(extras, key=lambda replica: not replica.serving)[wanted - base :]:
            self._retire(replica)

    def close(self) -> None:
        """Lets every replica go. `names` is empty once they have drained."""
        for replica in list(self._replicas.values()):
            self._retire(replica)

    def _keep_base(self, count: int, hosts: Sequence[str]) -> None:
        base = [replica for replica in self._replicas.values() if replica.is_base]
        if not all(replica.node for replica in base):  # adopted, and not yet found
            return
        places = spread(count, hosts, [replica.node or "" for replica in base])
        kept, surplus = Counter[str](), []
        for replica in base:
            kept[node := replica.node or ""] += 1
            surplus += [replica] * (kept[node] > places[node])
        for node in (places - kept).elements():
            self._spawn(node)
        arrived = not places - kept and all(r.serving for r in base if r not in surplus)
        for replica in surplus:
            if not replica.serving or (arrived and bool(places or not count)):
                self._retire(replica)

    def _spawn(self, node: str | None) -> None:
        if time.monotonic() < self._retry_s:
            return
        spec, retries = self.schedule.spec, REPLAY_RETRIES if self._replay else 0
        name = spawning.new_name(self.family) + ("-base" if node else "-extra")
        needs = {"num_gpus": gpu_share(spec)} if gpu_share(spec) else {"num_cpus": spec.threads}
        options: dict[str, Any] = spawning.on_node(node) if node else needs
        actor = SegmentationActor if isinstance(spec, Segmentation) else DetectorActor
        spawning.spawn(actor, name, spec, max_restarts=retries, max_task_retries=retries, **options)
        self._load(ReplicaState(name, node))

    def _load(self, replica: ReplicaState) -> None:
        self._replicas[replica.name] = replica
        replica.task = asyncio.create_task(self._await_loading(replica))

    async def _await_loading(self, replica: ReplicaState) -> None:
        try:
            actor = ray.get_actor(replica.name)
            replica.node = await actor.__ray_call__.remote(_settle_in)
            if self._cluster and self._files is None:
                self._files = ray.put(
                    await asyncio.to_thread(model_files.packed, self.schedule.spec)
                )
            async with asyncio.timeout(LOAD_S):
                self.traits = unpack(await actor.load.remote(self._files))
            replica.serving, replica.task, self.failure = True, None, None
        except (RayError, ValueError, TimeoutError, PasserbyError) as error:
            self.failure = spawning.as_failure(error, f"The pool {self.name}")
            self._retry_s = time.monotonic() + RETRY_S
            del self._replicas[replica.name]
        self._on_change()

    async def _check(self, replica: ReplicaState) -> None:
        """Only a pool whose looks go unanswered is asked, so a sound one is left in peace."""
        if await self._answers(replica.name):
            await asyncio.sleep(1)
            replica.task = None
        else:
            self._lose(replica, "stopped answering")
            self._on_change()

    async def _answers(self, name: str) -> bool:
        """Waits for a call that queues behind the replica's looks."""
        spec, look_s = self.schedule.spec, self.schedule.look_s
        patience_s = HUNG_S + 2 * self._cameras * (look_s or 0)
        if look_s is None:  # it may be slow and not hung, so each try gets longer
            patience_s *= math.pow(2, min(self._restarts, 6))
        with suppress(RayError, ValueError, TimeoutError):
            async with asyncio.timeout(patience_s + FIRST_LOOK_S.get(spec.provider, 0)):
                return bool(await ray.get_actor(name).__ray_ready__.remote())
        return False

    def _lose(self, replica: ReplicaState, how: str) -> None:
        log.warning(f"a replica {how}", pool=self.name)
        self._restarts += 1
        self._drop(replica)

    def _retire(self, replica: ReplicaState) -> None:
        self._drop(replica)
        if replica.serving:
            self._draining[replica.name] = asyncio.create_task(self._drain(replica.name))

    def _drop(self, replica: ReplicaState) -> None:
        del self._replicas[replica.name]
        if replica.task:
            replica.task.cancel()

    async def _drain(self, name: str) -> None:
        await asyncio.sleep(DRAIN_S)
        await self._answers(name)
        del self._draining[name]


def _settle_in(_: object) -> str:
    """Runs in a new replica, and gives its node."""
    ray_logs.prune()
    return str(ray.get_runtime_context().get_node_id())
