"""The supervisor makes the running actors match the plan. No frame passes through it."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import ray
import structlog

from actors.hub_link import HubLink
from actors.pool_set import PoolSet
from actors.runtime import calls, plan_store, spawning
from actors.runtime.nodes import list_nodes
from actors.workers import FAREWELL_S, CameraWorkers
from passerby.control.placement import Node
from passerby.control.sharing import Sharing
from passerby.errors import PasserbyError
from passerby.logs import configure_logs
from passerby.messages.assignment import Assignment
from passerby.messages.plan import Plan
from passerby.messages.status import NodeStatus
from passerby.messages.supervision import HubNews, SupervisorNews
from passerby.messages.wire import pack, unpack

POLL_S = 60.0
ROUND_S = 1.5  # unless the hub, which reports every second, or an actor has news sooner
MAX_TICK_S = 1.5  # a longer gap between reports is the hub's or the machine's, not a camera's
ABANDONED_S = 15.0
STOP = Assignment({}, 1.0, stop=True)

log = structlog.get_logger()


@dataclass(frozen=True)
class Progress:
    """What the command that started the site is told."""

    url: str | None
    ready: bool
    """The hub is up, and every model is loaded."""
    failure: PasserbyError | None
    finished: bool
    """Every recording of a replay has ended, or the site has been stopped."""
    records: int
    warnings: tuple[str, ...]
    problems: tuple[str, ...]


class SupervisorActor:
    """Ray restarts it. It then reads the plan again, and adopts the actors that it finds."""

    async def __init__(self) -> None:  # type: ignore[misc]
        configure_logs()
        self._plan, alive = plan_store.load(), set(ray.util.list_named_actors())
        self._news, self._round = asyncio.Event(), asyncio.Event()
        self._hub = HubLink()
        self._pools = PoolSet(self._plan, alive, self._news.set)
        self._workers = CameraWorkers(self._plan, alive, self._news.set)
        self._sharing = Sharing()
        self._nodes: list[Node] = []
        self._serving: list[set[str]] = []
        self._demand: HubNews | None = None
        self._unattended_s = 0.0
        self._stopping = False
        self._tasks = [asyncio.create_task(loop()) for loop in (self._supervise, self._follow_hub)]

    async def apply(self, plan: Plan) -> None:
        """Takes up an edit once its new pools have loaded. If one fails, nothing changes."""
        await self._pools.change_to(plan)
        if not self._stopping:
            plan_store.save(plan)
            self._plan = plan
            self._workers.apply(plan)
            self._reconcile()

    async def refuse(self, reason: str) -> None:
        if not self._stopping:
            self._plan = self._plan.refused(reason)
            plan_store.save(self._plan)

    async def assignment(self, camera: str, worker: str, node: str, known: bytes) -> bytes:
        """A camera's long poll: returns when its assignment differ from those that it knows."""
        if (held := self._workers.active.get(camera)) and held.id == worker and not held.started:
            held.node, held.started = node, True
            self._news.set()
        current: Assignment = unpack(known)
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_S):
                while (
                    current.stop
                    or (assignment := self._assignment(camera, worker) or current) == current
                ):
                    await self._round.wait()
                return pack(assignment)
        return known

    async def progress(self, wait_s: float) -> Progress:
        """Waits that long for news. The call also tells that the site's command is there."""
        self._unattended_s = 0.0
        with suppress(TimeoutError):
            await asyncio.wait_for(self._round.wait(), wait_s)
        pools, ended = self._pools.current.values(), self._workers.finished.values()
        failures = [self._hub.failure, *(p.failure for p in pools), *(c.failure for c in ended)]
        return Progress(
            self._hub.url,
            self._demand is not None and all(pool.traits for pool in pools),
            next(filter(None, failures), None),
            finished=self._stopping or len(ended) == len(self._plan.topology.cameras),
            records=self._demand.records if self._demand else 0,
            warnings=tuple(worker.warning for worker in ended if worker.warning),
            problems=self._problems(),
        )

    async def unattended_s(self) -> bytes:
        return pack(self._unattended_s)

    async def stop(self) -> None:
        """Returns when what the cameras and the hub hold is written."""
        self._stopping = True
        for task in self._tasks:
            task.cancel()
        self._end_round()
        running = [worker.running for worker in self._workers.everyone if worker.started]
        if running and (late := (await asyncio.wait(running, timeout=FAREWELL_S))[1]):
            log.warning("cameras did not finish, so their last clips are lost", count=len(late))
        await self._hub.stop()

    async def _supervise(self) -> None:
        while True:
            self._news.clear()
            try:
                self._reconcile()
            except Exception:
                log.exception("cannot supervise")
            await asyncio.sleep(0.02)  # news comes in bursts
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), ROUND_S)

    def _reconcile(self) -> None:
        plan, workers, alive = self._plan, self._workers, set(ray.util.list_named_actors())
        if plan.cluster or not self._nodes:
            self._nodes = list_nodes(cluster=plan.cluster)
        workers.reconcile(alive, self._nodes, self._demand.paused if self._demand else ())
        cameras = {name: worker.node for name, worker in workers.active.items()}
        sound = [node for node in self._nodes if node.id not in workers.suspect_nodes]
        self._pools.reconcile(alive, sound, cameras)
        held = self._pools.names.union(*(worker.names for worker in workers.everyone))
        for name in alive - held - {calls.HUB, calls.SUPERVISOR}:
            spawning.kill(name)
        serving = [set(pool.serving) for pool in self._pools.current.values()]
        if serving != self._serving:  # or a camera would be live before its pool showed a replica
            self._serving = serving
            self._hub.tell(self._supervision())
        self._end_round()

    def _end_round(self) -> None:
        self._round.set()
        self._round = asyncio.Event()

    async def _follow_hub(self) -> None:
        owned = self._plan.cluster and not self._plan.detached
        while not (owned and self._unattended_s > ABANDONED_S):
            try:
                await self._sync()
            except Exception:
                log.exception("cannot follow the hub")
                await asyncio.sleep(ROUND_S)
        self._leaving = asyncio.create_task(self._remove_site())

    async def _sync(self) -> None:
        demand = await self._hub.sync(self._plan, self._supervision())
        self._news.set()
        self._unattended_s += min(demand.elapsed_s, MAX_TICK_S) if demand else 0.5
        if demand:
            self._demand = demand
            for camera in demand.cuts.keys() & self._workers.active.keys():
                self._workers.active[camera].cuts = demand.cuts[camera]
            if demand.elapsed_s:
                self._measure(demand)

    def _measure(self, demand: HubNews) -> None:
        if self._pools.can_detect:
            self._workers.hear(demand.work, min(demand.elapsed_s, MAX_TICK_S))
        self._pools.measure(demand.work, demand.elapsed_s)
        if self._plan.replay:
            return
        replicas = {pool.name: len(pool.serving) for pool in self._pools.always}
        hosts = {worker.node for worker in self._workers.active.values()}
        cores = sum(max(node.cpus, 1) for node in self._nodes if node.id in hosts)
        before = self._sharing.level
        self._sharing.measure(self._plan.topology, demand.work, demand.elapsed_s, replicas, cores)
        if before is None and self._sharing.level is not None:
            log.warning("overloaded, so cameras lose frame rate")
        elif before is not None and self._sharing.level is None:
            log.info("no longer overloaded")

    async def _remove_site(self) -> None:
        log.warning("stopping the site, whose command is gone")
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stop(), ABANDONED_S)
        plan_store.forget()
        for name in sorted(ray.util.list_named_actors(), key=lambda n: n == calls.SUPERVISOR):
            spawning.kill(name)

    def _supervision(self) -> SupervisorNews:
        workers, pools = self._workers, self._pools.current
        cameras = Counter(worker.node for worker in workers.active.values())
        replicas = Counter(node for pool in pools.values() for node in pool.serving.values())
        return SupervisorNews(
            {name: pool.status() for name, pool in pools.items()},
            dict(workers.restarts),
            workers.unplaced,
            {name: worker.id for name, worker in workers.active.items() if not worker.heard},
            tuple(worker.id for worker in workers.retiring),
            tuple(
                NodeStatus(n.address, n.cpus, cameras[n.id], replicas[n.id]) for n in self._nodes
            ),
            self._problems(),
        )

    def _problems(self) -> tuple[str, ...]:
        level, scarce = self._sharing.level, self._sharing.scarce
        pools = self._pools.current.items()
        problems = [pool.problem(level is not None and name == scarce) for name, pool in pools]
        if level is not None:
            held = (
                f"Overloaded: busy cameras get {level:.2g} frames a second, times their priority."
            )
            cause = "" if scarce else " Their nodes' CPU is short. Add a node, or lower detect_fps."
            problems.append(held + cause)
        if not any(node.cpus for node in self._nodes):
            problems.append("No node with a CPU has joined the cluster. Start a worker.")
        return tuple(filter(None, problems))

    def _assignment(self, camera: str, worker: str) -> Assignment | None:
        """None until there is something to go by: a file must not play to nobody."""
        topology, demand, held = self._plan.topology, self._demand, self._workers.active.get(camera)
        if self._stopping or not held or held.id != worker:
            return STOP
        if demand is None or camera in demand.paused or not self._pools.can_detect:
            return None
        return Assignment(
            self._pools.routes(camera),
            topology.latency_s,
            self._sharing.max_fps(topology, camera),
            demand.watched.get(camera, ()),
            held.cuts,
            held.topology,
        )
