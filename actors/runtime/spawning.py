"""Starts named, detached actors. Their names say what they are, so a supervisor can adopt them."""

import hashlib
import time
from contextlib import suppress
from functools import cache
from typing import Any

import ray
from ray.exceptions import RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from actors.runtime.calls import Actor
from passerby.config.address import redact
from passerby.errors import PasserbyError


def spawn(cls: type, name: str, *arguments: object, **options: Any) -> Actor:
    options = {"num_cpus": 0, "enable_task_events": False, **options}
    return _remote(cls).options(name=name, lifetime="detached", **options).remote(*arguments)


@cache
def _remote(cls: type) -> Any:
    return ray.remote(cls)


def family(role: str, subject: str, settings: object) -> str:
    """The start of the names of the actors that play a role for a camera or pool, so set up."""
    digest = hashlib.blake2s(repr(settings).encode(), digest_size=6).hexdigest()
    return f"{role}/{subject}/{digest}/"


def new_name(family: str) -> str:
    """Of two in one family, the newer sorts last."""
    return f"{family}{time.time_ns():x}"


def on_node(node_id: str) -> dict[str, Any]:
    """Options for `spawn`. If the node dies first, so does the actor."""
    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node_id, soft=False)}


def kill(name: str, namespace: str | None = None, *, restart: bool = False) -> None:
    with suppress(ValueError):  # it is gone already
        ray.kill(ray.get_actor(name, namespace), no_restart=not restart)


def as_failure(error: BaseException, subject: str) -> PasserbyError:
    """An actor's failure as a message for the user."""
    while isinstance(error, RayTaskError):
        error = error.cause
    if isinstance(error, PasserbyError):
        return error
    cause = redact(str(error).partition("\n")[0])
    return PasserbyError(f"{subject} failed ({type(error).__name__}: {cause})")
