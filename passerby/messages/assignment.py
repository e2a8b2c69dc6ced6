"""What a camera knows of the rest of the site."""

from dataclasses import dataclass
from typing import Self

from passerby.config.detectors import Detector, Pool, When
from passerby.messages.events import Cut
from passerby.messages.traits import Traits


@dataclass(frozen=True)
class Route:
    """How to reach a pool, and what to show it."""

    when: When
    traits: Traits
    replicas: tuple[str, ...] = ()
    """Actor names, those to prefer first."""
    budget_ms: float | None = None

    @classmethod
    def to(cls, pool: Pool, traits: Traits, replicas: tuple[str, ...] = ()) -> Self:
        budget_ms = pool.budget_ms if isinstance(pool, Detector) else None
        return cls(pool.when, traits, replicas, budget_ms)


@dataclass(frozen=True)
class Assignment:
    """What the supervisor asks of a camera, which carries on with the last one that it got."""

    routes: dict[str, Route]
    latency_s: float
    max_fps: float | None = None
    """The camera's share of frames, while the pools are overloaded."""
    watched: tuple[str, ...] = ()
    """Some of `main`, `sub` and `layers`."""
    cuts: tuple[Cut, ...] = ()
    """The snapshot and the clip for its latest `camera` event."""
    version: int = 0
    """The version of the site's topology."""
    stop: bool = False

    @property
    def replicas(self) -> set[str]:
        return {name for route in self.routes.values() for name in route.replicas}
