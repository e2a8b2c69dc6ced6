"""Cameras, replicas and the hub as queues. Everything that decides is the product's own code."""

import heapq
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from passerby.config.topology import Topology
from passerby.control import placement
from passerby.control.placement import Node
from passerby.control.pool_schedule import PoolSchedule
from passerby.control.sharing import Sharing
from passerby.hub.overview import TARDY
from passerby.messages.reports import Usage
from passerby.messages.supervision import Work
from passerby.pipeline.pacing import BATCH_SHARE, HEARTBEAT_S, MIN_WAIT_SHARE, RateLimiter

MAX_IN_FLIGHT = 2
START_S = 3.0  # of a replica
MOVED = SimpleNamespace(still=False)


@dataclass(frozen=True)
class Costs:
    look_s: float
    """Of a replica, for each frame."""
    report_s: float = 0.0
    record_s: float = 0.0
    """Of the hub, as is `report_s`."""


@dataclass
class _Camera:
    node: str
    limiter: RateLimiter
    owed: float = 0.0
    in_flight: list[tuple[str, float]] = field(default_factory=list)
    reported_s: float = 0.0
    held: list[tuple[float, bool]] = field(default_factory=list)
    """When the frame of each record that waits for the hub arrived, and whether it was answered."""
    work: Work = field(default_factory=Work)


class SimulatedSite:
    """One pool, `when: always`. `is_busy(camera, now_s)` says who has people in view."""

    def __init__(
        self,
        topology: Topology,
        costs: Costs,
        nodes: list[Node],
        is_busy: Callable[[str, float], bool] = lambda *_: True,
    ) -> None:
        self.topology, self._costs, self._nodes, self._is_busy = topology, costs, nodes, is_busy
        self.pool = PoolSchedule(*next(iter(topology.detectors.items())))
        self.sharing = Sharing()
        self.now_s = 0.0
        self.replicas: dict[str, str] = {}
        """The node of each that serves."""
        self._starting: list[tuple[float, str]] = []
        self._free_s: dict[str, float] = defaultdict(float)
        self._heard: list[tuple[float, str, Work]] = []
        self._chance = random.Random(0)
        self._cameras: dict[str, _Camera] = {}
        counts = Counter[str | None]()
        for name in topology.cameras:
            node = placement.choose(nodes, counts)
            assert node
            counts[node.id] += 1
            self._cameras[name] = _Camera(node.id, RateLimiter(self._chance.random()))
        self._interval_s = BATCH_SHARE * topology.latency_s
        self._due = sorted((self._chance.uniform(0, self._interval_s), n) for n in self._cameras)
        self._made = 0
        self.reset_counts()

    def reset_counts(self) -> None:
        self.answered: Counter[str] = Counter()
        self.delays_s: list[float] = []
        self.hub_s = self.policy_s = 0.0

    def run(self, seconds: int) -> None:
        for _ in range(seconds):
            self._supervise()
            self.now_s += 1
            while self._due[0][0] < self.now_s:
                due_s, name = self._due[0]
                self._step(name, due_s)
                heapq.heapreplace(self._due, (due_s + self._interval_s, name))

    def _supervise(self) -> None:
        work: dict[str, Work] = defaultdict(Work)
        while self._heard and self._heard[0][0] <= self.now_s:
            _, name, done = heapq.heappop(self._heard)
            work[name] += done
        started_s = time.process_time()
        self.pool.measure(work, 1.0, len(self._nodes))
        self.sharing.measure(
            self.topology,
            work,
            1.0,
            {self.pool.name: len(self.replicas)},
            sum(node.cpus for node in self._nodes),
        )
        self._resize()
        self.pool.balance({name: c.node for name, c in self._cameras.items()}, self.replicas)
        self.policy_s += time.process_time() - started_s

    def _resize(self) -> None:
        """A node holds one base replica, and an extra one for each core."""
        while self._starting and self._starting[0][0] <= self.now_s:
            self._made += 1
            self.replicas[f"replica {self._made}"] = self._starting.pop(0)[1]
        held = Counter([*self.replicas.values(), *(node for _, node in self._starting)])
        for _ in range(self.pool.wanted - held.total()):
            node = min(self._nodes, key=lambda node: held[node.id] / node.cpus)
            if held[node.id] <= node.cpus:
                held[node.id] += 1
                self._starting.append((self.now_s + START_S * bool(self.now_s), node.id))
        while len(self.replicas) > self.pool.wanted:
            self.replicas.popitem()

    def _step(self, name: str, now_s: float) -> None:
        camera, fps = self._cameras[name], self.topology.cameras[name].detect_fps
        camera.owed += fps * self._interval_s
        count, camera.owed = int(camera.owed + 1e-9), camera.owed - int(camera.owed + 1e-9)
        if not self._is_busy(name, now_s):
            return
        frames: list[Any] = [now_s - (count - n - 0.5) / fps for n in range(count)]
        camera.in_flight = [look for look in camera.in_flight if look[1] > now_s]
        busy = [replica for replica, _ in camera.in_flight]
        known = self.pool.replicas_for(name, list(self.replicas))
        replica = min(known, key=busy.count, default=None)
        taken: list[Any] = []
        if replica and busy.count(replica) < MAX_IN_FLIGHT:
            taken = camera.limiter.admit(frames, self.sharing.max_fps(self.topology, name), now_s)
            camera.limiter.charge(SimpleNamespace(stamps=[MOVED] * len(taken)))  # type: ignore[arg-type]
        camera.work += Work(frames=len(taken), shed=count - len(taken))
        if replica and taken:
            self._report(name, self._look(camera, replica, taken, now_s))
        elif now_s - camera.reported_s > HEARTBEAT_S * 0.85:
            self._report(name, now_s)

    def _look(self, camera: _Camera, replica: str, arrivals_s: list[float], now_s: float) -> float:
        """Gives the time at which fusion has the records."""
        latency_s = self.topology.latency_s
        service_s = len(arrivals_s) * self._costs.look_s * self._chance.uniform(0.7, 1.3)
        done_s = self._free_s[replica] = max(self._free_s[replica], now_s) + service_s
        camera.in_flight.append((replica, done_s))
        deadlines_s = [max(at + latency_s, now_s + MIN_WAIT_SHARE * latency_s) for at in arrivals_s]
        camera.held += [(at, done_s <= by) for at, by in zip(arrivals_s, deadlines_s, strict=True)]
        waited_s, late = done_s - now_s - service_s, done_s > deadlines_s[0]
        usage = Usage(1, len(arrivals_s), service_s, waited_s, late)
        camera.work += Work(usage={self.pool.name: usage})
        return min(done_s, deadlines_s[-1])

    def _report(self, name: str, now_s: float) -> None:
        camera = self._cameras[name]
        if camera.reported_s > now_s:  # the hub has not yet acknowledged the last
            return
        service_s = self._costs.report_s + len(camera.held) * self._costs.record_s
        self.hub_s += service_s
        # Reports are made out of order here, so the hub's queue is kept by the cameras' clock.
        self._free_s["hub"] = max(self._free_s["hub"], self._due[0][0]) + service_s
        camera.reported_s = max(self._free_s["hub"], now_s + service_s)
        self.delays_s += [camera.reported_s - at_s for at_s, _ in camera.held]
        self.answered[name] += sum(answered for _, answered in camera.held)
        tardy = any(now_s - at_s > TARDY * self.topology.latency_s for at_s, _ in camera.held)
        work = camera.work + Work(reports=1, tardy=tardy)
        heapq.heappush(self._heard, (camera.reported_s, name, work))
        camera.held, camera.work = [], Work()
