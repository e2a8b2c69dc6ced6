"""Keeps one worker running for each camera."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import structlog

from actors.worker import CameraWorker, fusion_of, worker_family
from passerby.control import placement
from passerby.control.placement import Node
from passerby.errors import PasserbyError
from passerby.messages.plan import Plan
from passerby.messages.supervision import Work

SILENT_S = 8.0  # beyond `latency_s`: four heartbeats
START_S = 90.0
FAREWELL_S = 10.0  # to end its visits and cut their clips
LINGER_S = 90.0  # for a node that was cut off to come back. After a minute, Ray gives it up
TRACKS_LEFT = 10_000  # more ids than a worker can use while it lingers
STEADY_S = 15.0  # a worker that ran this long did not die of starting
MAX_BACKOFF_S = 30.0
STARTS_PER_CPU = 2  # at once. Each costs seconds of imports, and running cameras need the time

log = structlog.get_logger()


class CameraWorkers:
    def __init__(self, plan: Plan, alive: set[str], on_change: Callable[[], None]) -> None:
        """Adopts the workers that an earlier supervisor left."""
        self.active: dict[str, CameraWorker] = {}
        self.retiring: list[CameraWorker] = []
        self.finished: dict[str, CameraWorker] = {}
        """Those of a replay that have ended, or failed."""
        self.restarts: Counter[str] = Counter()
        self.unplaced: dict[str, str] = {}
        self._on_change = on_change
        self._backoff_s: dict[str, float] = {}
        self._retry_s: dict[str, float] = {}
        self._take_up(plan)
        cameras = {family: camera for camera, family in self._families.items()}
        for name in sorted(alive, reverse=True):
            if name.startswith("camera/") and fusion_of(name) in alive:
                worker = CameraWorker(
                    name, cameras.pop(name[: name.rindex("/") + 1], None), on_change
                )
                if worker.camera is None:
                    self._retire(worker, LINGER_S)
                else:
                    self.active[worker.camera] = worker
                    worker.configure(plan)

    @property
    def everyone(self) -> list[CameraWorker]:
        return [*self.active.values(), *self.retiring]

    @property
    def suspect_nodes(self) -> set[str | None]:
        return {worker.node for worker in self.retiring if worker.cut_off}

    def apply(self, plan: Plan) -> None:
        before = self._plan
        self._take_up(plan)
        self._retry_s.clear()
        for camera, worker in self.active.items():
            kept = self._fits(camera, worker) and camera in before.topology.cameras
            if kept and plan.for_camera(camera) != before.for_camera(camera):
                worker.configure(plan)

    def hear(self, work: Mapping[str, Work], elapsed_s: float) -> None:
        for camera, worker in self.active.items():
            worker.age_s += elapsed_s
            worker.silent_s += elapsed_s
            if camera in work and work[camera].worker == worker.id:
                worker.heard, worker.silent_s = True, 0.0

    def reconcile(self, alive: set[str], nodes: Sequence[Node], paused: Collection[str]) -> None:
        for camera, worker in list(self.active.items()):
            if camera in paused or not self._fits(camera, worker):
                self._retire(self.active.pop(camera), FAREWELL_S)
            elif worker.running.done() or not worker.names <= alive:
                self._ended(camera, self.active.pop(camera))
            elif self._is_silent(worker):
                worker.cut_off = any(node.id == worker.node and not node.head for node in nodes)
                self._retire(self.active.pop(camera), LINGER_S if worker.cut_off else 0)
                self._note_loss(camera, worker, "they stopped reporting")
        now_s = time.monotonic()
        self.retiring = [
            worker
            for worker in self.retiring
            if now_s < worker.deadline_s and not worker.running.done()
        ]
        done = {*self.active, *self.finished, *paused}
        missing = [camera for camera in self._families if camera not in done]
        self.unplaced = {name: why for name, why in self.unplaced.items() if name in missing}
        self._start(missing, nodes)
        if self._plan.cluster and not self.retiring:
            self._rebalance(nodes)

    def _take_up(self, plan: Plan) -> None:
        self._plan = plan
        self._families = {camera: worker_family(camera, plan) for camera in plan.topology.cameras}

    def _fits(self, camera: str, worker: CameraWorker) -> bool:
        return camera in self._families and worker.id.startswith(self._families[camera])

    def _is_silent(self, worker: CameraWorker) -> bool:
        limit_s = SILENT_S + self._plan.topology.latency_s if worker.heard else START_S
        return worker.silent_s > limit_s and not self._plan.replay

    def _retire(self, worker: CameraWorker, within_s: float) -> None:
        """Its next assignment are to stop. It is killed when it has, or after that long."""
        worker.deadline_s = time.monotonic() + within_s
        self.retiring.append(worker)

    def _ended(self, camera: str, worker: CameraWorker) -> None:
        if not worker.running.done():
            worker.running.cancel()
            worker.failure = PasserbyError(f"An actor of the camera {camera} died.")
        if self._plan.replay:
            self.finished[camera] = worker
        else:
            self._note_loss(camera, worker, str(worker.failure or "they ended"))

    def _note_loss(self, camera: str, worker: CameraWorker, reason: str) -> None:
        log.warning("restarting a camera's actors", camera=camera, reason=reason)
        self.restarts[camera] += 1
        longer_s = min(2 * self._backoff_s.get(camera, 0) + 0.5, MAX_BACKOFF_S)
        self._backoff_s[camera] = 0 if worker.age_s > STEADY_S else longer_s
        self._retry_s[camera] = time.monotonic() + self._backoff_s[camera]

    def _start(self, cameras: Sequence[str], nodes: Sequence[Node]) -> None:
        plan, workers = self._plan, self.active.values()
        if not cameras or any(
            worker.node is None and worker.age_s < SILENT_S for worker in workers
        ):
            return  # an adopted worker says where it is with its first call
        counts = Counter(worker.node for worker in workers)
        # A replay is busy to its end, and a live camera only while it starts.
        busy = Counter(worker.node for worker in workers if plan.replay or not worker.started)
        for name in cameras:
            earlier = [worker for worker in self.retiring if worker.camera == name]
            waits = any(
                not worker.cut_off for worker in earlier
            )  # many cameras allow one connection
            if waits or time.monotonic() < self._retry_s.get(name, 0):
                continue
            camera = plan.topology.cameras[name]
            allowed = placement.allowed(camera, nodes) if plan.cluster else nodes
            if not (node := placement.choose(allowed, counts, self.suspect_nodes)):
                self.unplaced[name] = placement.why_unplaced(camera, nodes)
                continue
            self.unplaced.pop(name, None)
            counts[node.id] += 1
            if busy[node.id] < max(node.cpus, 1) * (1 if plan.replay else STARTS_PER_CPU):
                skip = TRACKS_LEFT * len(earlier)
                self.active[name] = CameraWorker.spawn(name, plan, node.id, skip, self._on_change)
                busy[node.id] += 1

    def _rebalance(self, nodes: Sequence[Node]) -> None:
        """Moves one camera at a time, such as to a node that has joined."""
        placed = {name: c.node for name, c in self.active.items() if c.node and c.heard}
        if len(placed) < len(self.active):
            return
        if name := placement.misplaced(self._plan.topology.cameras, placed, nodes):
            log.info("moving a camera to a less crowded node", camera=name)
            self._retire(self.active.pop(name), FAREWELL_S)
