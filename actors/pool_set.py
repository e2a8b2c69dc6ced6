"""All of a site's pools: those that serve, those that an edit is loading, and those that drain."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

from actors.pools import LOAD_S, ReplicaPool, pool_family
from passerby.control.placement import Node
from passerby.control.pool_schedule import gpu_share
from passerby.errors import InputError, PasserbyError
from passerby.messages.assignment import Route
from passerby.messages.plan import Plan
from passerby.messages.supervision import Work


def require_gpus(plan: Plan, nodes: Sequence[Node]) -> None:
    """Ray would wait for ever for a GPU that no autoscaler is going to bring."""
    pools = {name: spec for name, spec in plan.topology.pools.items() if gpu_share(spec)}
    needed = sum(gpu_share(spec) * max(spec.replicas.min, 1) for spec in pools.values())
    found = sum(node.gpus for node in nodes)
    if needed > found + 1e-6 and not plan.elastic:
        raise InputError(
            f"{', '.join(pools)}: the fewest replicas need {needed:g} of a GPU, and Ray finds "
            f"{found:g}. Check the NVIDIA driver, lower `gpu:`, or set `provider: cpu`."
        )


class PoolSet:
    def __init__(self, plan: Plan, alive: set[str], on_change: Callable[[], None]) -> None:
        self.current = {name: ReplicaPool(name, plan, on_change) for name in plan.topology.pools}
        self._coming: list[ReplicaPool] = []
        self._going: list[ReplicaPool] = []
        self._nodes: Sequence[Node] = ()
        self._hosts: list[str] = []
        self._on_change = on_change
        self._changing = asyncio.Lock()
        for pool in self.current.values():
            pool.adopt(alive)

    @property
    def names(self) -> set[str]:
        pools = (*self.current.values(), *self._coming, *self._going)
        return {name for pool in pools for name in pool.names}

    @property
    def always(self) -> list[ReplicaPool]:
        return [pool for pool in self.current.values() if pool.schedule.spec.when == "always"]

    @property
    def can_detect(self) -> bool:
        return all(pool.traits for pool in self.always)

    def routes(self, camera: str) -> dict[str, Route]:
        return {name: route for name, pool in self.current.items() if (route := pool.route(camera))}

    def measure(self, work: Mapping[str, Work], elapsed_s: float) -> None:
        for pool in self.current.values():
            pool.measure(work, elapsed_s, len(self._hosts))

    def reconcile(
        self, alive: set[str], nodes: Sequence[Node], cameras: Mapping[str, str | None]
    ) -> None:
        """Takes the node of each camera."""
        self._nodes, used = nodes, set(cameras.values())
        if None not in used or not self._hosts:  # or adopted cameras have yet to say
            self._hosts = [node.id for node in nodes if node.id in used]
        self._hosts = self._hosts or [node.id for node in nodes if node.cpus][:1]
        for pool in (*self.current.values(), *self._coming):
            pool.reconcile(alive, self._hosts, len(cameras))
            pool.schedule.balance(cameras, pool.serving)
        self._going = [pool for pool in self._going if pool.names]

    async def change_to(self, plan: Plan) -> None:
        """Loads what is new while the old pools serve, and then swaps. Raises if that fails."""
        require_gpus(plan, self._nodes)
        async with self._changing:
            specs = plan.topology.pools
            kept = {
                name: pool
                for name, pool in self.current.items()
                if name in specs and pool.family == pool_family(name, specs[name])
            }
            pools = {n: kept.get(n) or ReplicaPool(n, plan, self._on_change) for n in specs}
            self._coming = [pool for name, pool in pools.items() if name not in kept]
            try:
                await self._await_loading()
                for name, pool in pools.items():
                    pool.schedule.spec = specs[name]
                    if name in self.current:
                        wanted = min(self.current[name].schedule.wanted, specs[name].replicas.max)
                        pool.schedule.wanted = max(wanted, specs[name].replicas.min)
                self._coming = [pool for name, pool in self.current.items() if name not in kept]
                self.current = pools
            finally:  # what is left over: the old pools or, after a failure, the new
                for pool in self._coming:
                    pool.close()
                self._going += self._coming
                self._coming = []

    async def _await_loading(self) -> None:
        self._on_change()
        for _ in range(round(LOAD_S * 10)):
            if failure := next((pool.failure for pool in self._coming if pool.failure), None):
                raise failure
            if all(pool.serving for pool in self._coming):
                return
            await asyncio.sleep(0.1)
        late = ", ".join(pool.name for pool in self._coming if not pool.serving)
        raise PasserbyError(f"{late}: no node had room to load it in {LOAD_S:g} s.")
