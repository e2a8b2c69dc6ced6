"""Keeps one crew running for each camera."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import structlog

from actors.crew import Crew, crew_family, fusion_of
from passerby.control import placement
from passerby.control.placement import Node
from passerby.errors import PasserbyError
from passerby.messages.plan import Plan
from passerby.messages.supervision import Work

SILENT_S = 8.0  # beyond `latency_s`: four heartbeats
START_S = 90.0
FAREWELL_S = 10.0  # to end its visits and cut their clips
LINGER_S = 90.0  # for a node that was cut off to come back. After a minute, Ray gives it up
TRACKS_LEFT = 10_000  # more ids than a crew can use while it lingers
STEADY_S = 15.0  # a crew that ran this long did not die of starting
MAX_BACKOFF_S = 30.0
STARTS_PER_CPU = 2  # at once. Each costs seconds of imports, and running cameras need the time

log = structlog.get_logger()


class Crews:
    def __init__(self, plan: Plan, alive: set[str], on_change: Callable[[], None]) -> None:
        """Adopts the crews that an earlier supervisor left."""
        self.active: dict[str, Crew] = {}
        self.retiring: list[Crew] = []
        self.finished: dict[str, Crew] = {}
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
                crew = Crew(name, cameras.pop(name[: name.rindex("/") + 1], None), on_change)
                if crew.camera is None:
                    self._retire(crew, LINGER_S)
                else:
                    self.active[crew.camera] = crew
                    crew.configure(plan)

    @property
    def everyone(self) -> list[Crew]:
        return [*self.active.values(), *self.retiring]

    @property
    def suspect_nodes(self) -> set[str | None]:
        return {crew.node for crew in self.retiring if crew.cut_off}

    def apply(self, plan: Plan) -> None:
        before = self._plan
        self._take_up(plan)
        self._retry_s.clear()
        for camera, crew in self.active.items():
            kept = self._fits(camera, crew) and camera in before.topology.cameras
            if kept and plan.for_camera(camera) != before.for_camera(camera):
                crew.configure(plan)

    def hear(self, work: Mapping[str, Work], elapsed_s: float) -> None:
        for camera, crew in self.active.items():
            crew.age_s += elapsed_s
            crew.silent_s += elapsed_s
            if camera in work and work[camera].crew == crew.id:
                crew.heard, crew.silent_s = True, 0.0

    def reconcile(self, alive: set[str], nodes: Sequence[Node], paused: Collection[str]) -> None:
        for camera, crew in list(self.active.items()):
            if camera in paused or not self._fits(camera, crew):
                self._retire(self.active.pop(camera), FAREWELL_S)
            elif crew.running.done() or not crew.names <= alive:
                self._ended(camera, self.active.pop(camera))
            elif self._is_silent(crew):
                crew.cut_off = any(node.id == crew.node and not node.head for node in nodes)
                self._retire(self.active.pop(camera), LINGER_S if crew.cut_off else 0)
                self._note_loss(camera, crew, "they stopped reporting")
        now_s = time.monotonic()
        self.retiring = [
            crew for crew in self.retiring if now_s < crew.deadline_s and not crew.running.done()
        ]
        done = {*self.active, *self.finished, *paused}
        missing = [camera for camera in self._families if camera not in done]
        self.unplaced = {name: why for name, why in self.unplaced.items() if name in missing}
        self._start(missing, nodes)
        if self._plan.cluster and not self.retiring:
            self._rebalance(nodes)

    def _take_up(self, plan: Plan) -> None:
        self._plan = plan
        self._families = {camera: crew_family(camera, plan) for camera in plan.topology.cameras}

    def _fits(self, camera: str, crew: Crew) -> bool:
        return camera in self._families and crew.id.startswith(self._families[camera])

    def _is_silent(self, crew: Crew) -> bool:
        limit_s = SILENT_S + self._plan.topology.latency_s if crew.heard else START_S
        return crew.silent_s > limit_s and not self._plan.replay

    def _retire(self, crew: Crew, within_s: float) -> None:
        """Its next orders are to stop. It is killed when it has, or after that long."""
        crew.deadline_s = time.monotonic() + within_s
        self.retiring.append(crew)

    def _ended(self, camera: str, crew: Crew) -> None:
        if not crew.running.done():
            crew.running.cancel()
            crew.failure = PasserbyError(f"An actor of the camera {camera} died.")
        if self._plan.replay:
            self.finished[camera] = crew
        else:
            self._note_loss(camera, crew, str(crew.failure or "they ended"))

    def _note_loss(self, camera: str, crew: Crew, reason: str) -> None:
        log.warning("restarting a camera's actors", camera=camera, reason=reason)
        self.restarts[camera] += 1
        longer_s = min(2 * self._backoff_s.get(camera, 0) + 0.5, MAX_BACKOFF_S)
        self._backoff_s[camera] = 0 if crew.age_s > STEADY_S else longer_s
        self._retry_s[camera] = time.monotonic() + self._backoff_s[camera]

    def _start(self, cameras: Sequence[str], nodes: Sequence[Node]) -> None:
        plan, crews = self._plan, self.active.values()
        if not cameras or any(crew.node is None and crew.age_s < SILENT_S for crew in crews):
            return  # an adopted crew says where it is with its first call
        counts = Counter(crew.node for crew in crews)
        # A replay is busy to its end, and a live camera only while it starts.
        busy = Counter(crew.node for crew in crews if plan.replay or not crew.started)
        for name in cameras:
            earlier = [crew for crew in self.retiring if crew.camera == name]
            waits = any(not crew.cut_off for crew in earlier)  # many cameras allow one connection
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
                self.active[name] = Crew.spawn(name, plan, node.id, skip, self._on_change)
                busy[node.id] += 1

    def _rebalance(self, nodes: Sequence[Node]) -> None:
        """Moves one camera at a time, such as to a node that has joined."""
        placed = {name: c.node for name, c in self.active.items() if c.node and c.heard}
        if len(placed) < len(self.active):
            return
        if name := placement.misplaced(self._plan.topology.cameras, placed, nodes):
            log.info("moving a camera to a less crowded node", camera=name)
            self._retire(self.active.pop(name), FAREWELL_S)
