"""Starts named, detached actors."""

from contextlib import suppress
from functools import cache
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from actors.runtime.calls import Actor


def spawn(cls: type, name: str, *arguments: object, **options: Any) -> Actor:
    options = {"num_cpus": 0, "enable_task_events": False, **options}
    return _remote(cls).options(name=name, lifetime="detached", **options).remote(*arguments)


@cache
def _remote(cls: type) -> Any:
    return ray.remote(cls)


def on_node(node_id: str) -> dict[str, Any]:
    """Options for `spawn`. If the node dies first, so does the actor."""
    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node_id, soft=False)}


def kill(name: str, namespace: str | None = None, *, restart: bool = False) -> None:
    with suppress(ValueError):  # it is gone already
        ray.kill(ray.get_actor(name, namespace), no_restart=not restart)
