"""The supervisor makes the running actors match the plan. No frame passes through it."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

import ray
import structlog
from ray.exceptions import RayError

from actors import calls, spawning
from actors.crews import Crew, crew_family
from actors.pools import ReplicaPool, pool_family
from passerby.errors import PasserbyError
from passerby.events.event import Cut
from passerby.logs import configure_logs
from passerby.pipeline.plan import Plan
from passerby.pipeline.reports import Usage
from passerby.pipeline.routes import Orders
from passerby.pipeline.supervision import Demand, Supervision
from passerby.wire import pack, unpack

POLL_S = 60.0
FAREWELL_S = 2.0  # for cameras to end their visits and cut their clips

log = structlog.get_logger()


@dataclass(frozen=True)
class Progress:
    """What the command that started the site is told."""

    url: str | None
    ready: bool
    """The hub is up, and every model is loaded."""
    failure: PasserbyError | None
    finished: bool
    """Every recording of a replay has ended."""
    records: int
    warnings: tuple[str, ...]


class SupervisorActor:
    async def __init__(self, plan: Plan) -> None:  # type: ignore[misc]
        configure_logs()
        self._plan = plan
        self._hub = ray.get_actor(calls.HUB)
        self._url: str | None = None
        self._hub_failure: PasserbyError | None = None
        self._pools: dict[str, ReplicaPool] = {}
        self._crews: dict[str, Crew] = {}
        self._demand: Demand | None = None
        self._cuts: dict[str, tuple[Cut, ...]] = {}
        self._change = asyncio.Event()
        self._stopping = False
        self._tasks = [
            asyncio.create_task(self._supervise()),
            asyncio.create_task(self._follow_hub()),
        ]

    async def apply(self, plan: Plan) -> None:
        self._plan = plan
        self._reconcile()
        for crew in self._crews.values():
            crew.configure(plan)

    async def orders(self, camera: str, crew: str, node_id: str, known: bytes) -> bytes:
        """A camera's long poll: returns when its orders differ from those that it knows."""
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_S):
                while (orders := pack(self._orders(camera))) == known:
                    await self._change.wait()
                return orders
        return known

    async def progress(self, wait_s: float) -> Progress:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._change.wait(), wait_s)
        crews, pools = self._crews.values(), self._pools.values()
        ready = self._demand is not None and all(pool.traits for pool in pools)
        failures = [self._hub_failure, *(pool.failure for pool in pools)]
        failures += [crew.failure for crew in crews if self._plan.replay]
        return Progress(
            self._url,
            ready,
            next(filter(None, failures), None),
            finished=bool(crews) and all(crew.finished for crew in crews),
            records=sum(c.records for c in self._demand.cameras.values()) if self._demand else 0,
            warnings=tuple(crew.warning for crew in crews if crew.warning),
        )

    async def stop(self) -> None:
        """Ends every actor but itself, once what they hold is written."""
        self._stopping = True
        for task in self._tasks:
            task.cancel()
        self._changed()
        if running := [crew.running for crew in self._crews.values() if crew.running]:
            await asyncio.wait(running, timeout=FAREWELL_S)
        with suppress(RayError):
            await self._hub.stop.remote()

    async def _supervise(self) -> None:
        while True:
            try:
                self._reconcile()
            except Exception:
                log.exception("cannot supervise")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._change.wait(), 1)

    def _reconcile(self) -> None:
        plan, alive = self._plan, set(ray.util.list_named_actors())
        pools, self._pools = self._pools, {}
        for name, spec in plan.topology.pools.items():
            if name not in pools or pools[name].family != pool_family(name, spec):
                pools[name] = ReplicaPool(name, spec, plan.replay, self._changed)
            self._pools[name] = pools[name]
            pools[name].spec = spec
            pools[name].reconcile(alive)
        crews, self._crews = self._crews, {}
        room = ray.cluster_resources()["CPU"] if plan.replay else len(plan.topology.cameras)
        for name in plan.topology.cameras:
            if name not in crews or crews[name].family != crew_family(name, plan):
                crews[name] = Crew(name, plan, self._hub)
            self._crews[name] = crews[name]
            if room > 0:
                crews[name].reconcile(alive)
                room -= not crews[name].finished
        holders = [*self._pools.values(), *self._crews.values()]
        for name in alive - {calls.HUB, calls.SUPERVISOR}.union(*(each.names for each in holders)):
            spawning.kill(name)

    async def _follow_hub(self) -> None:
        measured_s, usage = time.monotonic(), dict[str, Usage]()
        while True:
            try:
                demand = await self._sync()
            except RayError as error:
                self._hub_failure = spawning.as_failure(error, "The hub")
                self._changed()
                await asyncio.sleep(1)
                continue
            self._demand, self._hub_failure = demand, None
            self._cuts |= demand.cuts
            usage |= {pool: usage.get(pool, Usage()) + used for pool, used in demand.usage.items()}
            if (elapsed_s := time.monotonic() - measured_s) >= 1:
                for name, pool in self._pools.items():
                    pool.measure(usage.get(name, Usage()), elapsed_s)
                measured_s, usage = time.monotonic(), {}
            self._changed()

    async def _sync(self) -> Demand:
        """Exchanges news with the hub, and brings whichever has the older plan up to date."""
        while True:
            news = Supervision(
                {name: pool.status() for name, pool in self._pools.items()},
                {name: crew.restarts for name, crew in self._crews.items()},
                problems=tuple(str(pool.failure) for pool in self._pools.values() if pool.failure),
            )
            demand: Demand | None = unpack(await self._hub.sync.remote(pack(news)))
            if demand and demand.revision == self._plan.revision:
                return demand
            if demand and demand.revision > self._plan.revision:
                await self.apply(await self._hub.plan.remote())
            self._url = await self._hub.apply.remote(self._plan)

    def _orders(self, camera: str) -> Orders:
        topology, demand = self._plan.topology, self._demand
        if self._stopping or camera not in topology.cameras:
            return Orders({}, topology.latency_s, stop=True)
        turn = list(topology.cameras).index(camera)
        routes = {name: route for name, pool in self._pools.items() if (route := pool.route(turn))}
        return Orders(
            routes,
            topology.latency_s,
            watched=demand.watched.get(camera, ()) if demand else (),
            paused=demand is not None and camera in demand.paused,
            cuts=self._cuts.get(camera, ()),
        )

    def _changed(self) -> None:
        self._change.set()
        self._change = asyncio.Event()
