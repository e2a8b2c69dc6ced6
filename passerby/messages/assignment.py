"""What a camera knows of the rest of the site."""

from typing import Self

from passerby.config.detectors import Detector, Pool, When
from passerby.messages.events import Cut
from passerby.messages.traits import Traits
from passerby.messages.wire import message


@message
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


@message
class Assignment:
    """The reply to a camera's long poll. It carries on with the last that it had."""

    routes: dict[str, Route]
    latency_s: float
    max_fps: float | None = None
    """Its share of frames, while the pools are overloaded."""
    watched: tuple[str, ...] = ()
    """Some of `main`, `sub` and `layers`."""
    cuts: tuple[Cut, ...] = ()
    """For its latest `camera` event."""
    topology: bytes = b""
    """For its fusion actor: the camera's Topology, pickled, if it has been edited."""
    stop: bool = False
