"""Chooses a replica for each of a camera's looks, and collects what became of them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from passerby.errors import PasserbyError
from passerby.messages.assignment import Route
from passerby.messages.looks import Look, Question
from passerby.messages.mode import Mode
from passerby.messages.reports import Reply

STUCK_S = 2.0  # A replica that keeps a look this long beyond `latency_s` gets no more.
AVOID_S = 3.0  # This long after a failed look, the supervisor knows whether the replica is dead.

Call = Hashable


class Replicas(Protocol):
    """The way to the pools' replicas, which are known by name."""

    def connect(self, names: Sequence[str]) -> set[str]:
        """Forgets all other replicas, and returns those of the names that exist."""

    def send(self, name: str, look: Look) -> Call: ...

    def finished(self, calls: Sequence[Call]) -> Sequence[Call]: ...

    def answer(self, call: Call) -> bytes:
        """Returns a finished call's packed answer, or raises PasserbyError."""


@dataclass(frozen=True)
class _Sent:
    replica: str
    question: Question
    at_s: float


class Dispatcher:
    def __init__(self, replicas: Replicas, mode: Mode) -> None:
        self.replies: list[Reply] = []
        """What fusion has yet to be given."""
        self.in_flight: dict[Call, _Sent] = {}
        self._replicas, self._mode = replicas, mode
        self._pools: dict[str, list[str]] = {}
        self._stuck: set[str] = set()
        self._avoided_until_s: dict[str, float] = {}

    def follow(self, routes: Mapping[str, Route]) -> None:
        there = self._replicas.connect([n for route in routes.values() for n in route.replicas])
        self._pools = {pool: [n for n in r.replicas if n in there] for pool, r in routes.items()}

    @property
    def awaited(self) -> dict[Question, Call]:
        """The looks at frames that are on their way. A live camera does not wait for a doubt."""
        return {s.question: call for call, s in self.in_flight.items() if s.question.frames}

    def send(self, look: Look, now_s: float) -> None:
        if name := self._choose(look.question.pool):
            self.in_flight[self._replicas.send(name, look)] = _Sent(name, look.question, now_s)
        elif self._mode.heals:
            self.replies.append(Reply(look.question, refused=True))
        else:
            raise PasserbyError(f"The pool {look.question.pool} has lost all its replicas.")

    def collect(self, now_s: float, latency_s: float) -> None:
        """Adds what has come to `replies`, and notes which replicas have failed or are stuck."""
        self._avoided_until_s = {n: s for n, s in self._avoided_until_s.items() if s > now_s}
        for call in self._replicas.finished(list(self.in_flight)):
            sent = self.in_flight.pop(call)
            try:
                reply = Reply(sent.question, self._replicas.answer(call), now_s - sent.at_s)
            except PasserbyError:
                if not self._mode.heals:
                    raise
                reply, self._avoided_until_s[sent.replica] = Reply(sent.question), now_s + AVOID_S
            self.replies.append(reply)
        overdue_s = now_s - (latency_s + STUCK_S) * self._mode.patience
        self._stuck = {each.replica for each in self.in_flight.values() if each.at_s < overdue_s}

    def is_down(self, pool: str) -> bool:
        return not self._usable(pool)

    def is_full(self, pool: str) -> bool:
        return not self.is_down(pool) and self._choose(pool) is None

    def _usable(self, pool: str) -> list[str]:
        names = [name for name in self._pools.get(pool, ()) if name not in self._stuck]
        return [name for name in names if name not in self._avoided_until_s] or names

    def _choose(self, pool: str) -> str | None:
        busy = [each.replica for each in self.in_flight.values()]
        name = min(self._usable(pool), key=busy.count, default=None)
        return name if name and busy.count(name) < self._mode.looks_in_flight else None
