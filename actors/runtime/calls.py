"""The calls on the per-frame path. Each costs milliseconds, and this module alone saves them.

Between calls, Ray wakes an actor a hundred times a second. So fusion lives inside one endless call,
and from there polls its camera, which does all its work inside that poll.
"""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from passerby.config.address import redact
from passerby.errors import PasserbyError
from passerby.messages.assignment import Assignment
from passerby.messages.looks import Look
from passerby.messages.packets import Packet, Packets
from passerby.messages.wire import pack, unpack

T = TypeVar("T")
Ref = Any
"""A ray.ObjectRef."""
Actor = Any
"""A ray.actor.ActorHandle."""

HUB, SUPERVISOR = "hub", "supervisor"
MAX_PLAYS_IN_FLIGHT = 3
RETRY_S = 0.5


def limit_s(timeout_s: float) -> float | None:
    """Returns a timeout as Ray and asyncio take it, for whom no limit is None."""
    return timeout_s if timeout_s < math.inf else None


def ready(refs: Sequence[Ref], timeout_s: float = 0) -> list[Ref]:
    """Returns the calls that have ended, after waiting that long for the first."""
    if not refs:
        return []
    if timeout_s > 0:
        return list(ray.wait(list(refs), timeout=limit_s(timeout_s))[0])
    return list(ray.wait(list(refs), num_returns=len(refs), timeout=0)[0])


def message(ref: Ref, kind: type[T], timeout_s: float | None = None) -> T:
    """Waits for a call's message. Raises RayError if the call failed."""
    packed: Any = ray.get(ref, timeout=timeout_s)
    return unpack(packed, kind)


def result(ref: Ref, kind: type[T]) -> T | None:
    """Returns a call's message, or None if it failed. Its actor's log has the cause."""
    try:
        return message(ref, kind)
    except RayError:
        return None


def as_failure(error: BaseException, subject: str) -> PasserbyError:
    """Returns an actor's failure as a message for the user."""
    while isinstance(error, RayTaskError):
        error = error.cause
    if isinstance(error, PasserbyError):
        return error
    cause = redact(str(error).partition("\n")[0])
    return PasserbyError(f"{subject} failed ({type(error).__name__}: {cause})")


class RayReplicas:
    """A camera's way to the replicas. Answers stay packed, since only fusion reads them."""

    def __init__(self) -> None:
        self._actors: dict[str, Actor] = {}

    def connect(self, names: Sequence[str]) -> set[str]:
        known, self._actors = self._actors, {}
        for name in names:
            with suppress(ValueError):  # It has died since.
                self._actors[name] = known[name] if name in known else ray.get_actor(name)
        return set(self._actors)

    def send(self, name: str, look: Look) -> Ref:
        return self._actors[name].look.remote(pack(look))

    def finished(self, calls: Sequence[Ref]) -> Sequence[Ref]:
        return ready(calls)

    def answer(self, call: Ref) -> bytes:
        try:
            packed: Any = ray.get(call)
        except RayError as error:
            raise as_failure(error, "A detector") from None
        return bytes(packed)


class Viewers:
    """A camera's way to those who watch it, through the hub."""

    def __init__(self, camera: str) -> None:
        self._camera, self._hub = camera, ray.get_actor(HUB)
        self._calls: list[Ref] = []

    def has_room(self) -> bool:
        done = ready(self._calls)
        self._calls = [call for call in self._calls if call not in done]
        return len(self._calls) < MAX_PLAYS_IN_FLIGHT

    def send(self, streams: Mapping[str, Sequence[Packet]]) -> None:
        self._calls.append(self._hub.play.remote(pack(Packets(self._camera, streams))))


class AssignmentPoll:
    """A camera's long poll of the supervisor, which answers only when something has changed."""

    def __init__(self, camera: str, worker: str) -> None:
        self._supervisor = ray.get_actor(SUPERVISOR)
        self._who = camera, worker, ray.get_runtime_context().get_node_id()
        self._known = Assignment({}, 1.0)
        self._call = self._ask()

    def wait(self, timeout_s: float, answers: Sequence[Ref]) -> Assignment | None:
        """Sleeps until one of the answers comes, or a new assignment, which it returns."""
        if self._call not in ready([self._call, *answers], timeout_s):
            return None
        known, heard = self._known, result(self._call, Assignment)
        if heard is None:  # The supervisor is restarting.
            time.sleep(min(max(timeout_s, 0), RETRY_S / 10 if answers else RETRY_S))
        self._known = heard or known
        self._call = self._ask()
        return None if self._known == known else heard

    def _ask(self) -> Ref:
        return self._supervisor.assignment.remote(*self._who, pack(self._known))
