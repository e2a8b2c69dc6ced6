"""Keeps one worker running for each camera. A worker's two actors live and die together."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import structlog

from passerby.control import placement
from passerby.control.actions import Observed, RunWorker
from passerby.control.desired import Desired, fusion_of, new_name
from passerby.control.placement import Node
from passerby.errors import PasserbyError
from passerby.messages.events import Cut
from passerby.messages.plan import Plan
from passerby.messages.supervision import Work

SILENT_S = 8.0  # four heartbeats, to which `latency_s` is added
SPAWN_S, START_S = 35.0, 90.0  # until a new worker asks for its assignment, and until it reports
DOWN_S = 12.0  # A camera that has had no working actors for this long is a problem.
FAREWELL_S = 10.0  # for a worker to end its visits and cut their clips
LINGER_S = 90.0  # for a node that was cut off to come back; after a minute, Ray gives it up
TRACKS_LEFT = 10_000  # more ids than a worker can use while it lingers
STEADY_S = 15.0  # A worker that ran this long did not die of starting.
MAX_BACKOFF_S = 30.0
SETTLE_S, SLOW_SETTLE_S = 0.5, 1.5
"""A new camera's first looks are of the whole frame, and many at once would all be late. So it
counts as starting until the hub's next news, or until its second while cameras fall behind."""

log = structlog.get_logger()


@dataclass
class Worker:
    name: str
    camera: str
    node: str | None = None
    started: bool = False
    """It has asked for its assignment."""
    heard: bool = False
    """The hub has had a report from it."""
    age_s: float = 0.0
    silent_s: float = 0.0
    """This and the age count only time in which it could have been heard."""
    deadline_s: float = math.inf
    cut_off: bool = False
    cuts: tuple[Cut, ...] = ()
    ending: str | PasserbyError | None = None

    @property
    def names(self) -> set[str]:
        return {self.name, fusion_of(self.name)}


@dataclass
class _Outage:
    """The time from a worker's start, or its loss, until the camera is heard again."""

    reason: str = "they are slow to start"
    lasted_s: float = 0.0
    retry_s: float = 0.0


class Workers:
    def __init__(self) -> None:
        self.active: dict[str, Worker] = {}
        self.retiring: list[Worker] = []
        self.finished: dict[str, Worker] = {}
        """The workers that have ended or failed, in a mode that starts none again."""
        self.restarts: Counter[str] = Counter()
        self.unplaced: dict[str, str] = {}
        self._outages: dict[str, _Outage] = {}
        self._backoff_s: dict[str, float] = {}
        self._version = 0
        self._settle_s = SETTLE_S

    @property
    def everyone(self) -> list[Worker]:
        return [*self.active.values(), *self.retiring]

    @property
    def suspect_nodes(self) -> set[str | None]:
        return {worker.node for worker in self.retiring if worker.cut_off}

    @property
    def problems(self) -> list[str]:
        return [
            f"The camera {camera} has no working actors: {outage.reason.rstrip('.')}. They are "
            "being started. If this lasts, check the machine's memory and the log."
            for camera, outage in self._outages.items()
            if outage.lasted_s > DOWN_S and camera not in self.unplaced
        ]

    def adopt(self, desired: Desired, alive: set[str], now_s: float) -> Iterator[RunWorker]:
        """Takes over the workers that an earlier supervisor left, the newest of each camera."""
        cameras = {family: camera for camera, family in desired.cameras.items()}
        for name in sorted(alive, reverse=True):
            if name.startswith("camera/") and fusion_of(name) in alive:
                worker = Worker(name, cameras.pop(name[: name.rindex("/") + 1], ""))
                if worker.camera:
                    self.active[worker.camera] = worker
                else:
                    self._retire(worker, now_s + LINGER_S)
                yield RunWorker(name, worker.camera)

    def hear(self, work: Mapping[str, Work], elapsed_s: float) -> None:
        total = sum(work.values(), Work())
        is_late = total.shed or any(used.unanswered for used in total.usage.values())
        self._settle_s = SLOW_SETTLE_S if is_late else SETTLE_S
        for outage in self._outages.values():
            outage.lasted_s += elapsed_s
        for camera, worker in self.active.items():
            worker.age_s += elapsed_s
            worker.silent_s += elapsed_s
            if camera in work and work[camera].worker == worker.name:
                worker.heard, worker.silent_s = True, 0.0
                self._outages.pop(camera, None)

    def reconcile(
        self, desired: Desired, observed: Observed, paused: Collection[str], now_s: float
    ) -> list[RunWorker]:
        plan, wanted = desired.plan, {c: f for c, f in desired.cameras.items() if c not in paused}
        for worker in self.everyone:
            worker.ending = observed.ended.get(worker.name, worker.ending)
            if worker.name in observed.located:
                worker.node, worker.started = observed.located[worker.name], True
        if plan.version != self._version:  # An edit may have mended what kept a camera down.
            self._version, self._outages = plan.version, {}
        for camera, worker in list(self.active.items()):
            if camera not in wanted or not worker.name.startswith(wanted[camera]):
                self._retire(self.active.pop(camera), now_s + FAREWELL_S)
            else:
                self._check(worker, plan, observed, now_s)
        self.retiring = [w for w in self.retiring if now_s < w.deadline_s and w.ending is None]
        self._outages = {name: each for name, each in self._outages.items() if name in wanted}
        missing = {c: f for c, f in wanted.items() if not (c in self.active or c in self.finished)}
        self.unplaced = {name: why for name, why in self.unplaced.items() if name in missing}
        started = list(self._start(missing, plan, observed.nodes, now_s))
        if plan.cluster and not self.retiring:
            self._rebalance(plan, observed.nodes, now_s)
        return started

    def _check(self, worker: Worker, plan: Plan, observed: Observed, now_s: float) -> None:
        if worker.ending is None and not worker.names <= observed.alive:
            worker.ending = PasserbyError(f"An actor of the camera {worker.camera} died.")
        first_s = START_S if worker.started else SPAWN_S
        limit_s = SILENT_S + plan.topology.latency_s if worker.heard else first_s
        if worker.ending is not None and not plan.mode.heals:
            self.finished[worker.camera] = self.active.pop(worker.camera)
        elif worker.ending is not None:
            self._note_loss(worker, str(worker.ending) or "they ended", now_s)
        elif worker.silent_s > limit_s * plan.mode.patience:
            worker.cut_off = any(n.id == worker.node and not n.head for n in observed.nodes)
            self._retire(worker, now_s + LINGER_S * worker.cut_off)
            self._note_loss(worker, "they stopped reporting", now_s)

    def _retire(self, worker: Worker, deadline_s: float) -> None:
        """Its next assignment is to stop. It is killed when it has stopped, or at the deadline."""
        worker.deadline_s = deadline_s
        self.retiring.append(worker)

    def _note_loss(self, worker: Worker, reason: str, now_s: float) -> None:
        camera = self.active.pop(worker.camera).camera
        log.warning("restarting a camera's actors", camera=camera, reason=reason)
        self.restarts[camera] += 1
        longer_s = min(2 * self._backoff_s.get(camera, 0) + 0.5, MAX_BACKOFF_S)
        self._backoff_s[camera] = 0 if worker.age_s > STEADY_S else longer_s
        outage = self._outages.setdefault(camera, _Outage(lasted_s=worker.silent_s))
        outage.reason, outage.retry_s = reason, now_s + self._backoff_s[camera]

    def _start(
        self, families: Mapping[str, str], plan: Plan, nodes: Sequence[Node], now_s: float
    ) -> Iterator[RunWorker]:
        workers = self.active.values()
        if not families or any(w.node is None and w.age_s < SILENT_S for w in workers):
            return  # An adopted worker tells its node with its first call.
        counts = Counter(worker.node for worker in workers)
        busy = Counter(w.node for w in workers if not (plan.mode.realtime and self._has_settled(w)))
        for name, family in families.items():
            earlier = [worker for worker in self.retiring if worker.camera == name]
            is_connected = any(not w.cut_off for w in earlier)  # Many cameras allow only one.
            if is_connected or now_s < self._outages.get(name, _Outage()).retry_s:
                continue
            camera = plan.topology.cameras[name]
            allowed = placement.allowed(camera, nodes) if plan.cluster else nodes
            if not (node := placement.choose(allowed, counts, self.suspect_nodes)):
                self.unplaced[name] = placement.why_unplaced(camera, nodes)
                continue
            self.unplaced.pop(name, None)
            counts[node.id] += 1
            if busy[node.id] < max(node.cpus, 1) * plan.mode.starts_per_cpu:
                busy[node.id] += 1
                worker = self.active[name] = Worker(new_name(family, now_s), name, node.id)
                self._outages.setdefault(name, _Outage())
                yield RunWorker(worker.name, name, node.id, TRACKS_LEFT * len(earlier))

    def _has_settled(self, worker: Worker) -> bool:
        return worker.started and worker.age_s > self._settle_s

    def _rebalance(self, plan: Plan, nodes: Sequence[Node], now_s: float) -> None:
        """Moves one camera at a time, such as to a node that has joined."""
        placed = {name: w.node for name, w in self.active.items() if w.node and w.heard}
        if len(placed) < len(self.active):
            return
        if name := placement.misplaced(plan.topology.cameras, placed, nodes):
            log.info("moving a camera to a less crowded node", camera=name)
            self._retire(self.active.pop(name), now_s + FAREWELL_S)
