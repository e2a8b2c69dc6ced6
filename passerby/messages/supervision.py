"""What the supervisor and the hub tell each other once a second, and what the command hears."""

from dataclasses import dataclass, field
from typing import Self

from passerby.errors import PasserbyError
from passerby.messages.events import Cut
from passerby.messages.reports import Usage
from passerby.messages.status import NodeStatus, PoolStatus


@dataclass(frozen=True)
class SupervisorNews:
    pools: dict[str, PoolStatus] = field(default_factory=dict)
    restarts: dict[str, int] = field(default_factory=dict)
    """How often each camera's actors have been replaced."""
    unplaced: dict[str, str] = field(default_factory=dict)
    """Why each camera that has no node has none."""
    starting: dict[str, str] = field(default_factory=dict)
    """For each camera, its worker, if the hub has yet to hear from that."""
    retiring: tuple[str, ...] = ()
    """Workers that have been replaced, and may still have events to hand in."""
    nodes: tuple[NodeStatus, ...] = ()
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class Work:
    """What a camera has reported over some time."""

    worker: str = ""
    reports: int = 0
    tardy: int = 0
    """Reports with a record that was well past `latency_s`."""
    frames: int = 0
    """How many frames were analysed and were not still."""
    shed: int = 0
    usage: dict[str, Usage] = field(default_factory=dict)
    cpu_s: float = 0.0

    def __add__(self, later: Self) -> Self:
        usage = self.usage | {
            pool: self.usage[pool] + used if pool in self.usage else used
            for pool, used in later.usage.items()
        }
        return type(self)(
            later.worker,
            self.reports + later.reports,
            self.tardy + later.tardy,
            self.frames + later.frames,
            self.shed + later.shed,
            usage,
            self.cpu_s + later.cpu_s,
        )


@dataclass(frozen=True)
class HubNews:
    work: dict[str, Work]
    """What each camera has reported since the last measurement."""
    elapsed_s: float
    """The time since then. It is 0 in news that comes early, and carries no work."""
    records: int
    watched: dict[str, tuple[str, ...]]
    paused: tuple[str, ...]
    cuts: dict[str, tuple[Cut, ...]]


@dataclass(frozen=True)
class Progress:
    """What the command that started the site is told."""

    ready: bool
    """The hub is up, and every model is loaded."""
    finished: bool
    """Every recording of a replay has ended, or the site has been stopped."""
    failure: PasserbyError | None
    """This ends a replay, or a site that is still starting."""
    fatal: PasserbyError | None
    """This cannot heal, so it ends any site."""
    records: int
    warnings: tuple[str, ...]
    problems: tuple[str, ...]
    url: str | None = None
