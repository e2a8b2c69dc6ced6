"""One pool's measurements, and what the policies make of them."""

from collections.abc import Mapping, Sequence

from passerby.config.detectors import Pool
from passerby.control import scaling
from passerby.control.balancing import balance
from passerby.control.placement import Node
from passerby.errors import InputError
from passerby.messages.plan import Plan
from passerby.messages.reports import Usage
from passerby.messages.supervision import Work

MEMORY = 0.8  # of a camera's load from one measurement to the next
SPARES = 3  # replicas that a camera knows of besides its home


class PoolSchedule:
    def __init__(self, name: str, spec: Pool, *, shrinks: bool = True) -> None:
        """In a replay it must not shrink, since a look that found no replica would be lost."""
        self.name, self.spec, self._shrinks = name, spec, shrinks
        self.wanted = max(spec.replicas.min, 1)  # even an idle pool has to show that it loads
        self.queue = 0.0
        self.look_s: float | None = None
        """What a look took lately."""
        self.suspect = False
        """Looks went unanswered in the last measurement."""
        self._loads: list[float] = []
        self._camera_loads: dict[str, float] = {}
        self._homes: dict[str, str] = {}

    @property
    def load(self) -> float:
        return scaling.usual_load(self._loads)

    def take_up(self, spec: Pool, wanted: int) -> None:
        """Takes up an edit, with as many replicas as the pool had, if the new range allows."""
        self.spec, self.wanted = spec, max(min(wanted, spec.replicas.max), spec.replicas.min)

    def least(self, camera_nodes: int) -> int:
        """A pool that sees every frame has a replica on each node with cameras, so that frames
        stay off the network, and one node's loss leaves the others a detector."""
        spec = self.spec
        everywhere = camera_nodes if spec.when == "always" and not gpu_share(spec) else 0
        return min(max(spec.replicas.min, everywhere), spec.replicas.max)

    def measure(self, work: Mapping[str, Work], elapsed_s: float, camera_nodes: int) -> None:
        used = {name: w.usage[self.name] for name, w in work.items() if self.name in w.usage}
        usage = sum(used.values(), Usage())
        shed = sum(each.shed for each in work.values())
        load = scaling.offered_load(usage, shed, elapsed_s)
        self._loads = [*self._loads[-scaling.EMPTY_AFTER :], load]
        least, most = self.least(camera_nodes), self.spec.replicas.max
        wanted = scaling.wanted_replicas(self._loads, self.wanted, least, most)
        self.wanted = wanted if self._shrinks else max(wanted, self.wanted)
        self.queue = usage.waited_s / elapsed_s
        self.suspect = bool(usage.failed or usage.refused or usage.unanswered)
        if answered := usage.looks - usage.failed:
            self.look_s = usage.service_s / answered
        loads = {name: MEMORY * load for name, load in self._camera_loads.items() if load > 1e-4}
        for name, each in used.items():
            loads[name] = loads.get(name, 0) + (1 - MEMORY) * each.service_s / elapsed_s
        self._camera_loads = loads

    def balance(self, cameras: Mapping[str, str | None], replicas: Mapping[str, str]) -> None:
        """Takes the node of each camera, and of each replica that serves."""
        self._homes = balance(self._homes, self._camera_loads, cameras, replicas)

    def replicas_for(self, camera: str, serving: list[str]) -> tuple[str, ...]:
        """Returns the camera's home, and then those that follow it in the list."""
        home = self._homes.get(camera)
        first = serving.index(home) if home in serving else 0
        return tuple([*serving[first:], *serving[:first]][: 1 + SPARES])

    def shortage(self, serving: int, unplaced: bool, scarce: bool = False) -> str | None:
        """Returns what keeps the pool from carrying its load.

        If `scarce`, cameras lose frames to it.
        """
        needed = max(scaling.needed_replicas(self.load), serving + 1)
        if not serving or (self.load <= serving and not scarce):
            return None
        short = f"The pool {self.name} needs {needed} replicas and has {serving}"
        if unplaced:
            kind = "GPU" if gpu_share(self.spec) else "core"
            return f"{short}: no node has a free {kind}. Add a node, or lower detect_fps."
        if serving >= self.spec.replicas.max:
            return f"{short}. Raise its replicas.max, or lower detect_fps."
        return f"{short}. More are starting." if scarce and self.wanted > serving else None


def gpu_share(spec: Pool) -> float:
    return spec.gpu if spec.provider in ("cuda", "tensorrt") else 0.0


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
