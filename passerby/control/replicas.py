"""Keeps one pool's replicas running.

The base replicas, the fewest that the pool may have, reserve no core, so that they fit on any
machine, and sit with the cameras. Each extra one asks Ray for its cores. One that does not fit
stays pending, which is what Ray's autoscaler adds a node for.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import structlog

from passerby.config.detectors import Pool
from passerby.control.actions import Action, LoadReplica, Observed, Probe
from passerby.control.desired import new_name
from passerby.control.placement import spread
from passerby.control.pool_schedule import PoolSchedule, gpu_share
from passerby.errors import PasserbyError
from passerby.messages.assignment import Route
from passerby.messages.mode import Mode
from passerby.messages.status import PoolStatus
from passerby.messages.traits import Traits

DRAIN_S = 4.0  # for cameras to hear that a replica is going; then its queue has to empty
HUNG_S = 10.0  # beyond the time that a full queue would take
UNPLACED_S = 10.0
SPAWN_S = 35.0  # for a process to start, or for an adopted replica to answer
LOAD_S = 900.0  # TensorRT may take ten minutes to build its engines.
RETRY_S = 5.0

log = structlog.get_logger()


@dataclass
class ReplicaState:
    name: str
    spawned_s: float
    node: str | None = None
    started: bool = False
    serving: bool = False
    deadline_s: float = math.inf
    """The deadline for its start, for its loading, or for its answer to a probe."""
    probe_s: float = -math.inf
    """It is not probed before this."""

    @property
    def is_base(self) -> bool:
        return self.name.endswith("-base")


class ReplicaPool:
    def __init__(self, name: str, family: str, spec: Pool, mode: Mode) -> None:
        self.name, self.family, self._mode = name, family, mode
        self.schedule = PoolSchedule(name, spec, shrinks=mode.realtime)
        self.replicas: dict[str, ReplicaState] = {}
        self.draining: dict[str, ReplicaState] = {}
        self.traits: Traits | None = None
        self.failure: PasserbyError | None = None
        self._restarts = 0
        self._retry_s = self._now_s = -math.inf

    @property
    def serving(self) -> dict[str, str]:
        """The node of each replica that takes looks."""
        return {r.name: r.node for r in self.replicas.values() if r.serving and r.node}

    def route(self, camera: str) -> Route | None:
        if self.traits is None:
            return None
        serving = list(self.serving)
        own = self.schedule.replicas_for(camera, serving) if self._mode.realtime else serving
        return Route.to(self.schedule.spec, self.traits, tuple(own))

    def status(self) -> PoolStatus:
        schedule, provider = self.schedule, self.traits.provider if self.traits else ""
        queue, load = round(schedule.queue, 2), round(schedule.load, 2)
        return PoolStatus(len(self.serving), queue, provider, schedule.wanted, load, self._restarts)

    def problem(self, scarce: bool) -> str | None:
        if self.failure:
            return str(self.failure)
        slow = [r for r in self.replicas.values() if r.spawned_s < self._now_s - UNPLACED_S]
        unplaced = any(not replica.node for replica in slow)
        if slow and not self.serving:
            if unplaced and gpu_share(self.schedule.spec):
                return f"The pool {self.name} is waiting for a node with a free GPU."
            return f"The pool {self.name} has no replica yet. If this lasts, see the log."
        return self.schedule.shortage(len(self.serving), unplaced, scarce)

    def adopt(self, alive: set[str], now_s: float) -> Iterator[Action]:
        for name in sorted(name for name in alive if name.startswith(self.family)):
            self.replicas[name] = ReplicaState(name, now_s, deadline_s=now_s + SPAWN_S)
            yield LoadReplica(name, self.name, self.schedule.spec)
        self.schedule.wanted = max(self.schedule.wanted, len(self.replicas))

    def follow(self, observed: Observed, cameras: int, now_s: float) -> Iterator[Action]:
        """Takes in what has become of the replicas, and probes those that may have hung."""
        self._now_s = now_s
        for replica in list(self.replicas.values()):
            if not replica.serving:
                self._follow_loading(replica, observed)
            elif replica.name in observed.answered:
                replica.deadline_s, replica.probe_s = math.inf, now_s + 1
            elif replica.name not in observed.alive or now_s > replica.deadline_s:
                self._lose(
                    replica, "stopped answering" if replica.name in observed.alive else "died"
                )
            elif self.schedule.suspect:  # A sound pool is left in peace.
                yield from self._probe(replica, cameras)
        self.schedule.suspect = False
        for name, replica in list(self.draining.items()):
            is_empty = name in observed.answered and replica.deadline_s < math.inf
            if is_empty or name not in observed.alive or now_s > replica.deadline_s:
                del self.draining[name]
            else:
                yield from self._probe(replica, cameras)

    def scale(self, hosts: Sequence[str]) -> Iterator[Action]:
        """Starts and retires replicas, as the schedule wants. `hosts` are for the base replicas."""
        schedule = self.schedule
        wanted = max(schedule.wanted, schedule.least(len(hosts)))
        base = 0 if gpu_share(schedule.spec) else min(max(schedule.least(len(hosts)), 1), wanted)
        if len(self.serving) >= wanted:  # The replica that failed is no longer needed.
            self.failure = None
        extras = [replica for replica in self.replicas.values() if not replica.is_base]
        for node in (*self._keep_base(base, hosts), *[None] * (wanted - base - len(extras))):
            if self._now_s >= self._retry_s:
                name = new_name(self.family, self._now_s) + ("-base" if node else "-extra")
                replica = self.replicas[name] = ReplicaState(name, self._now_s, node)
                if node:  # Any other may wait for a node for as long as it takes.
                    replica.deadline_s = self._now_s + SPAWN_S * self._mode.patience
                yield LoadReplica(name, self.name, schedule.spec, new=True, node=node)
        for replica in sorted(extras, key=lambda replica: not replica.serving)[wanted - base :]:
            self._retire(replica)

    def close(self) -> None:
        """Lets every replica drain."""
        self.failure, self._retry_s = None, -math.inf
        for replica in list(self.replicas.values()):
            self._retire(replica)

    def _follow_loading(self, replica: ReplicaState, observed: Observed) -> None:
        name, failure = replica.name, observed.ended.get(replica.name)
        if name in observed.located:
            replica.node, replica.started = observed.located[name], True
            replica.deadline_s = self._now_s + LOAD_S
        if name in observed.loaded:
            self.traits, self.failure = observed.loaded[name], None
            replica.serving, replica.deadline_s = True, math.inf
        elif not (failure or replica.started) and self._now_s > replica.deadline_s:
            self._lose(replica, "did not start")
        elif isinstance(failure, PasserbyError) or self._now_s > replica.deadline_s:
            late = PasserbyError(f"The pool {self.name} did not load in {LOAD_S:g} s. See the log.")
            self.failure = failure if isinstance(failure, PasserbyError) else late
            self._retry_s = self._now_s + RETRY_S
            del self.replicas[name]

    def _probe(self, replica: ReplicaState, cameras: int) -> Iterator[Action]:
        if replica.deadline_s == math.inf and self._now_s >= replica.probe_s:
            look_s = self.schedule.look_s
            patience_s = HUNG_S + 2 * cameras * (look_s or 0)
            if look_s is None:  # It may be slow and not hung, so each try gets longer.
                patience_s *= 2 ** min(self._restarts, 6)
            replica.deadline_s = self._now_s + patience_s * self._mode.patience
            yield Probe(replica.name)

    def _keep_base(self, count: int, hosts: Sequence[str]) -> list[str]:
        """Retires the base replicas that are not needed, and returns the nodes that lack one."""
        base = [replica for replica in self.replicas.values() if replica.is_base]
        if not all(replica.node for replica in base):  # An adopted one has yet to tell its node.
            return []
        places = spread(count, hosts, [replica.node or "" for replica in base])
        kept, surplus = Counter[str](), []
        for replica in base:
            kept[node := replica.node or ""] += 1
            surplus += [replica] * (kept[node] > places[node])
        arrived = not places - kept and all(r.serving for r in base if r not in surplus)
        for replica in surplus:
            if not replica.serving or (arrived and bool(places or not count)):
                self._retire(replica)
        return list((places - kept).elements())

    def _lose(self, replica: ReplicaState, how: str) -> None:
        log.warning(f"a replica {how}", pool=self.name)
        self._restarts += 1
        del self.replicas[replica.name]

    def _retire(self, replica: ReplicaState) -> None:
        del self.replicas[replica.name]
        if replica.serving:
            replica.deadline_s, replica.probe_s = math.inf, self._now_s + DRAIN_S
            self.draining[replica.name] = replica
