"""The calls on the per-frame path. Each costs milliseconds, so all of them are made here."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError

from passerby.messages.assignment import Route
from passerby.messages.looks import Look, Question
from passerby.messages.packets import Packet
from passerby.messages.reports import CameraUpdate, Feedback, Reply, Report
from passerby.messages.wire import pack, unpack

Ref = Any
"""A ray.ObjectRef to packed bytes."""
Actor = Any
"""A ray.actor.ActorHandle."""

HUB, SUPERVISOR = "hub", "supervisor"
MAX_LOOKS_IN_FLIGHT = 2  # from one camera to one replica: Ray's mailboxes have no bound
STUCK_S = 2.0  # beyond `latency_s`: a replica that keeps a look this long is as good as dead
SHUN_S = 3.0  # after a failed look; by then the supervisor knows whether the replica is dead


def ready(refs: Sequence[Ref], timeout_s: float | None = 0) -> list[Ref]:
    """Those that have a result, after waiting that long for the first."""
    if not refs:
        return []
    done: list[Ref] = ray.wait(list(refs), num_returns=len(refs), timeout=0)[0]
    if done or timeout_s == 0:
        return done
    return list(ray.wait(list(refs), timeout=timeout_s)[0])


def message(ref: Ref, timeout_s: float | None = None) -> Any:
    """Waits for a call's message. Raises RayError if the call failed."""
    packed: Any = ray.get(ref, timeout=timeout_s)
    return unpack(packed)


def own_address() -> str:
    return str(ray.util.get_node_ip_address())  # type: ignore[no-untyped-call]


def result(ref: Ref) -> Any:
    """The call's message, or None if it failed. Ray has logged the cause in its actor's log."""
    try:
        return message(ref)
    except RayError:
        return None


def next_update(camera: Actor, feedback: Feedback | None) -> CameraUpdate | str | None:
    """A long poll. Between calls, Ray wakes an actor a hundred times a second; this way round,
    neither of the two is between calls for long."""
    update: CameraUpdate | str | None = message(camera.next_update.remote(pack(feedback)))
    return update


def send_report(hub: Actor, report: Report) -> Ref:
    return hub.report.remote(pack(report))


def send_packets(hub: Actor, camera: str, packets: Mapping[str, Sequence[Packet]]) -> Ref:
    return hub.play.remote(pack((camera, packets)))


@dataclass(frozen=True)
class _Sent:
    replica: str
    question: Question
    at_s: float

    def reply(self, ref: Ref) -> Reply:
        answer: Any = ray.get(ref)
        return Reply(self.question, answer, time.monotonic() - self.at_s)


class Pools:
    """A camera's way to the replicas."""

    def __init__(self, *, bounded: bool) -> None:
        self.replies: list[Reply] = []
        """For the next update."""
        self._bounded = bounded
        self._routes: Mapping[str, Route] = {}
        self._actors: dict[str, Actor] = {}
        self._in_flight: dict[Ref, _Sent] = {}
        self._stuck: set[str] = set()
        self._shunned_s: dict[str, float] = {}

    def follow(self, routes: Mapping[str, Route]) -> None:
        self._routes = routes
        names = [name for route in routes.values() for name in route.replicas]
        actors, self._actors = self._actors, {}
        for name in names:
            with suppress(ValueError):  # it has died since
                self._actors[name] = actors[name] if name in actors else ray.get_actor(name)
        self._shunned_s = {name: at for name, at in self._shunned_s.items() if name in names}

    @property
    def awaited(self) -> dict[Question, Ref]:
        """The looks at whole frames that are on their way. Nothing waits for a doubt."""
        return {each.question: ref for ref, each in self._in_flight.items() if each.question.frames}

    def settle(self, latency_s: float) -> None:
        """Adds what has come to `replies`, and notes which replicas failed or are stuck."""
        for ref in ready(list(self._in_flight)):
            sent = self._in_flight.pop(ref)
            try:
                self.replies.append(sent.reply(ref))
            except RayError:  # Ray has logged the cause in the replica's log
                self.replies.append(Reply(sent.question))
                self._shunned_s[sent.replica] = time.monotonic() + SHUN_S
        overdue_s = time.monotonic() - latency_s - STUCK_S
        self._stuck = {each.replica for each in self._in_flight.values() if each.at_s < overdue_s}

    def insist(self, refs: Sequence[Ref]) -> list[Reply]:
        """Waits for those answers, however long they take. Raises RayError if one has failed."""
        return [self._in_flight.pop(ref).reply(ref) for ref in refs]

    def is_down(self, pool: str) -> bool:
        return not self._usable(pool)

    def is_full(self, pool: str) -> bool:
        return not self.is_down(pool) and self._choose(pool) is None

    def send(self, look: Look) -> Ref | None:
        """The pending answer; None if the pool has no replica with room."""
        name = self._choose(look.question.pool)
        if name is None:
            self.replies.append(Reply(look.question, refused=True))
            return None
        ref = self._actors[name].look.remote(pack(look))
        self._in_flight[ref] = _Sent(name, look.question, time.monotonic())
        return ref

    def _usable(self, pool: str) -> list[str]:
        replicas = self._routes[pool].replicas if pool in self._routes else ()
        names = [name for name in replicas if name in self._actors and name not in self._stuck]
        return [name for name in names if self._shunned_s.get(name, 0) <= time.monotonic()] or names

    def _choose(self, pool: str) -> str | None:
        busy = [each.replica for each in self._in_flight.values()]
        name = min(self._usable(pool), key=busy.count, default=None)
        if name is None or (self._bounded and busy.count(name) >= MAX_LOOKS_IN_FLIGHT):
            return None
        return name
