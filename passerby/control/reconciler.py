"""Decides how to make the running actors match the plan. It knows neither Ray nor the clock."""

from collections import Counter
from collections.abc import Iterator

import structlog

from passerby.control.actions import Action, Kill, Observed
from passerby.control.desired import Desired
from passerby.control.placement import Node
from passerby.control.replicas import ReplicaPool
from passerby.control.sharing import Sharing
from passerby.control.workers import Workers
from passerby.errors import PasserbyError
from passerby.messages.assignment import Assignment
from passerby.messages.status import NodeStatus
from passerby.messages.supervision import HubNews, Progress, SupervisorNews

MAX_TICK_S = 1.5  # A longer gap between reports is the hub's or the machine's, not a camera's.
STUCK_S = 80.0  # If no actor starts for this long, a lone machine's Ray is past healing.
STOP = Assignment({}, 1.0, stop=True)

log = structlog.get_logger()


class Reconciler:
    def __init__(self, desired: Desired) -> None:
        self.workers = Workers()
        self.nodes: list[Node] = []
        self._desired = desired
        self._pools: dict[str, ReplicaPool] = {}
        """The pools that serve, that an edit is loading, and that drain, by their family."""
        self._hosts: list[str] = []
        self._sharing = Sharing()
        self._news: HubNews | None = None
        self._adopted = False
        self._started_s = self._now_s = 0.0
        """When an actor last started, or none was waiting to."""

    def reconcile(
        self, desired: Desired, observed: Observed, now_s: float, edit: Desired | None = None
    ) -> list[Action]:
        """An `edit` has its new pools loaded, beside those that serve."""
        self.nodes, self._now_s, actions = observed.nodes, now_s, list[Action]()
        wanted = self._take_up(desired, edit)
        if not self._adopted:
            self._adopted, self._started_s = True, now_s
            actions += self.workers.adopt(desired, observed.alive, now_s)
            actions += (each for pool in wanted for each in pool.adopt(observed.alive, now_s))
        for news in observed.news:
            self._hear(news)
        paused = self._news.paused if self._news else ()
        actions += self.workers.reconcile(desired, observed, paused, now_s)
        actions += self._reconcile_pools(wanted, observed)
        if observed.located or not self._is_starting():
            self._started_s = now_s
        held = {name for worker in self.workers.everyone for name in worker.names}
        held.update(name for p in self._pools.values() for name in (*p.replicas, *p.draining))
        return [*actions, *map(Kill, sorted(observed.alive - held))]

    def has_loaded(self, edit: Desired) -> bool:
        """Whether an edit's new pools serve. Raises if one of them has failed to load."""
        new = [self._pools[f] for f in edit.pools.values() if f not in self._desired.pools.values()]
        if failure := next((pool.failure for pool in new if pool.failure), None):
            raise failure
        return all(pool.serving for pool in new)

    def assignment(self, camera: str, worker: str) -> Assignment | None:
        """Returns None until there is something to go by, since a file must not play to nobody."""
        plan, news, held = self._desired.plan, self._news, self.workers.active.get(camera)
        if not held or held.name != worker:
            return STOP
        complete = plan.mode.heals or all(pool.serving for pool in self._current.values())
        if news is None or not (complete and self._can_detect):
            return None
        return Assignment(
            {name: route for name, pool in self._current.items() if (route := pool.route(camera))},
            plan.topology.latency_s,
            self._sharing.max_fps(plan.topology, camera),
            news.watched.get(camera, ()),
            held.cuts,
            plan.version,
        )

    def news(self) -> SupervisorNews:
        workers, pools = self.workers, self._current
        cameras = Counter(worker.node for worker in workers.active.values())
        replicas = Counter(node for pool in pools.values() for node in pool.serving.values())
        return SupervisorNews(
            {name: pool.status() for name, pool in pools.items()},
            dict(workers.restarts),
            workers.unplaced,
            {name: worker.name for name, worker in workers.active.items() if not worker.heard},
            tuple(worker.name for worker in workers.retiring),
            tuple(NodeStatus(n.address, n.cpus, cameras[n.id], replicas[n.id]) for n in self.nodes),
            tuple(self._problems()),
        )

    def progress(self) -> Progress:
        pools, endings = self._current.values(), [w.ending for w in self.workers.finished.values()]
        failures = (f for f in (*(p.failure for p in pools), *endings) if isinstance(f, Exception))
        fatal = None
        if self._now_s - self._started_s > STUCK_S and not self._desired.plan.cluster:
            fatal = PasserbyError(
                f"Ray has started no actor for {STUCK_S:g} s, so the site has ended. Check the "
                "machine's memory and its temporary folder, and run the site again."
            )
        return Progress(
            ready=self._news is not None and all(pool.traits for pool in pools),
            finished=len(endings) == len(self._desired.cameras),
            failure=next(failures, None),
            fatal=fatal,
            records=self._news.records if self._news else 0,
            warnings=tuple(each for each in endings if each and isinstance(each, str)),
            problems=tuple(self._problems()),
        )

    @property
    def _current(self) -> dict[str, ReplicaPool]:
        families = self._desired.pools.items()
        return {name: self._pools[family] for name, family in families if family in self._pools}

    @property
    def _always(self) -> list[ReplicaPool]:
        return [pool for pool in self._current.values() if pool.schedule.spec.when == "always"]

    @property
    def _can_detect(self) -> bool:
        return all(pool.traits for pool in self._always)

    def _is_starting(self) -> bool:
        base = (r for pool in self._current.values() for r in pool.replicas.values() if r.is_base)
        started = (*(w.started for w in self.workers.active.values()), *(r.started for r in base))
        return not all(started)

    def _take_up(self, desired: Desired, edit: Desired | None) -> list[ReplicaPool]:
        """Returns the pools that should have replicas."""
        before, is_new, wanted = self._current, desired is not self._desired, {}
        for each in filter(None, (desired, edit)):
            for name, spec in each.plan.topology.pools.items():
                if (family := each.pools[name]) not in self._pools:
                    self._pools[family] = ReplicaPool(name, family, spec, each.plan.mode)
                wanted[family] = self._pools[family]
        self._desired = desired
        for name, pool in self._current.items() if is_new else ():
            earlier = before.get(name, pool).schedule
            pool.schedule.take_up(desired.plan.topology.pools[name], earlier.wanted)
        return list(wanted.values())

    def _hear(self, news: HubNews) -> None:
        self._news, plan, active = news, self._desired.plan, self.workers.active
        for camera in news.cuts.keys() & active.keys():
            active[camera].cuts = news.cuts[camera]
        if not news.elapsed_s:
            return
        if self._can_detect:
            self.workers.hear(news.work, min(news.elapsed_s, MAX_TICK_S))
        for pool in self._current.values():
            if pool.traits:
                pool.schedule.measure(news.work, news.elapsed_s, len(self._hosts))
        if plan.mode.realtime:
            replicas = {pool.name: len(pool.serving) for pool in self._always}
            hosts, before = {worker.node for worker in active.values()}, self._sharing.level
            cores = sum(max(node.cpus, 1) for node in self.nodes if node.id in hosts)
            self._sharing.measure(plan.topology, news.work, news.elapsed_s, replicas, cores)
            if before is None and self._sharing.level is not None:
                log.warning("overloaded, so cameras lose frame rate")
            elif before is not None and self._sharing.level is None:
                log.info("no longer overloaded")

    def _reconcile_pools(self, wanted: list[ReplicaPool], observed: Observed) -> Iterator[Action]:
        cameras = {name: worker.node for name, worker in self.workers.active.items()}
        nodes = [node for node in observed.nodes if node.id not in self.workers.suspect_nodes]
        used = set(cameras.values())
        if None not in used or not self._hosts:  # An adopted worker has yet to tell its node.
            self._hosts = [node.id for node in nodes if node.id in used]
        self._hosts = self._hosts or [node.id for node in nodes if node.cpus][:1]
        for family, pool in list(self._pools.items()):
            yield from pool.follow(observed, len(cameras), self._now_s)
            if pool in wanted:
                yield from pool.scale(self._hosts)
                pool.schedule.balance(cameras, pool.serving)
            else:
                pool.close()
                if not pool.draining:
                    del self._pools[family]

    def _problems(self) -> Iterator[str]:
        level, scarce = self._sharing.level, self._sharing.scarce
        for name, pool in self._current.items():
            if problem := pool.problem(level is not None and name == scarce):
                yield problem
        if level is not None:
            cause = "" if scarce else " Their nodes' CPU is short. Add a node, or lower detect_fps."
            rate = f"{level:.2g} frames a second, times their priority"
            yield f"Overloaded: busy cameras get {rate}.{cause}"
        if self._adopted and not any(node.cpus for node in self.nodes):
            yield "No node with a CPU has joined the cluster. Start a worker."
        yield from self.workers.problems
