"""Shares frames between cameras when there is not room for all.

One number does it, the level: a camera may have `level × priority` frames a second analysed. One
that wants less keeps all of its own, and the rest is divided among the others.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from passerby.config.cameras import Camera
from passerby.config.topology import Topology
from passerby.messages.supervision import Work

WINDOW_S = 3.0
TARGET_USE = 0.8  # of the replicas' time
FULL_USE = 0.9
QUEUING_USE = 0.45  # from here on, looks can be late for waiting on each other
CROWDED_CPU = 0.4  # of the cores, taken by camera and fusion actors alone
CROWDED_LEVEL = 1.2
LATE_SHARE = 0.1  # of looks or reports. More than this is overload, and not a stumble
CAUTIOUS_GAIN, BOLD_GAIN = 1.2, 2.0  # for the level in one window
CAUTIOUS_WINDOWS = 5  # after lateness
DEAD_BAND = 0.05  # a change of level wakes every camera
MIN_FPS = 0.1


@dataclass(frozen=True)
class Claim:
    priority: float
    fps: float


def fair_level(claims: Sequence[Claim], total_fps: float) -> float | None:
    """Returns the level at which the claims add up to the total (weighted max-min); None if all
    fit."""
    priorities = sum(claim.priority for claim in claims)
    for claim in sorted(claims, key=lambda claim: claim.fps / claim.priority):
        if claim.fps * priorities > total_fps * claim.priority:
            return total_fps / priorities
        total_fps, priorities = total_fps - claim.fps, priorities - claim.priority
    return None


class Sharing:
    """Sets the level from how busy the pools are, and from whether records are on time."""

    def __init__(self) -> None:
        self.level: float | None = None
        """None while every frame fits."""
        self.scarce: str | None = None
        """The pool that has been short of time; None if it was the cameras' own CPU."""
        self._work: dict[str, Work] = {}
        self._elapsed_s = 0.0
        self._calm = CAUTIOUS_WINDOWS

    def max_fps(self, topology: Topology, name: str) -> float | None:
        camera = topology.cameras[name]
        if self.level is None or self.level * camera.priority >= camera.detect_fps:
            return None
        return max(self.level * camera.priority, MIN_FPS)

    def measure(
        self,
        topology: Topology,
        work: Mapping[str, Work],
        elapsed_s: float,
        replicas: Mapping[str, int],
        cores: float,
    ) -> None:
        """Takes in each camera's work. `replicas` counts those of the `when: always` pools, and
        `cores` those of the cameras' nodes."""
        for name, done in work.items():
            self._work[name] = self._work[name] + done if name in self._work else done
        self._elapsed_s += elapsed_s
        if self._elapsed_s >= WINDOW_S:
            self._work = {name: w for name, w in self._work.items() if name in topology.cameras}
            total = sum(self._work.values(), Work())
            self._adjust(topology, total, *self._strain(total, replicas, cores))
            self._work, self._elapsed_s = {}, 0.0

    def _strain(
        self, total: Work, replicas: Mapping[str, int], cores: float
    ) -> tuple[float, float]:
        """Returns the busiest pool's share of its time, and the share of the work that was late.

        Lateness counts only where fewer frames would help. They do not when another program has
        the CPU, nor below a rate at which decoding and calls are all that a camera costs.
        """
        used = {pool: usage for pool, usage in total.usage.items() if replicas.get(pool)}
        uses = {pool: used[pool].service_s / self._elapsed_s / replicas[pool] for pool in used}
        use = max(uses.values(), default=0.0)
        late = [usage.late / usage.looks for usage in used.values() if usage.looks]
        crowded = total.cpu_s > CROWDED_CPU * cores * self._elapsed_s
        if use > QUEUING_USE or crowded:
            self.scarce = max(uses, key=uses.__getitem__) if use > QUEUING_USE else None
        helps = use > QUEUING_USE or (crowded and (self.level or math.inf) > CROWDED_LEVEL)
        return use, max([*late, total.tardy / max(total.reports, 1)]) if helps else 0.0

    def _adjust(self, topology: Topology, total: Work, use: float, late: float) -> None:
        troubled, again = late > LATE_SHARE, self._calm == 0
        self._calm = 0 if troubled else self._calm + 1
        if not use or not total.frames:  # nothing moves, or nothing answers: neither is overload
            self.level = self.level if total.shed else None
            return
        if self.level is None and use < FULL_USE and not (troubled and again):
            return
        claims = [self._claim(topology.cameras[name], work) for name, work in self._work.items()]
        gain = min(TARGET_USE / use, 1 / (1 + late / 2)) if troubled else TARGET_USE / use
        level = fair_level(claims, gain * total.frames / self._elapsed_s)
        if self.level is not None and total.shed:
            rise = CAUTIOUS_GAIN if self._calm < CAUTIOUS_WINDOWS else BOLD_GAIN
            ceiling = self.level * (1 if late > LATE_SHARE / 3 else rise)
            level = ceiling if level is None else min(level, ceiling)
        if level is not None:
            level = max(level, MIN_FPS / max(claim.priority for claim in claims))
        if level is None or self.level is None or abs(level / self.level - 1) > DEAD_BAND:
            self.level = level

    def _claim(self, camera: Camera, work: Work) -> Claim:
        """A camera that has shed frames would take all that it is set to."""
        fps = camera.detect_fps if work.shed else work.frames / self._elapsed_s
        return Claim(camera.priority, fps)
