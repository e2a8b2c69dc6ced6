"""What the supervisor and the hub tell each other, once a second."""

from dataclasses import field
from typing import Self

from passerby.messages.events import Cut
from passerby.messages.reports import Usage
from passerby.messages.status import NodeStatus, PoolStatus
from passerby.messages.wire import message


@message
class SupervisorNews:
    pools: dict[str, PoolStatus] = field(default_factory=dict)
    restarts: dict[str, int] = field(default_factory=dict)
    """Of each camera's actors."""
    unplaced: dict[str, str] = field(default_factory=dict)
    """Why each camera that has no node has none."""
    starting: dict[str, str] = field(default_factory=dict)
    """The worker of each camera whose worker has not been heard yet."""
    retiring: tuple[str, ...] = ()
    """CameraWorkers that have been replaced, and may still have events to hand in."""
    nodes: tuple[NodeStatus, ...] = ()
    problems: tuple[str, ...] = ()


@message
class Work:
    """What a camera has reported over some time."""

    worker: str = ""
    reports: int = 0
    tardy: int = 0
    """Reports with a record that was well past `latency_s`."""
    frames: int = 0
    """Analysed, and not still."""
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


@message
class HubNews:
    work: dict[str, Work]
    """Of the cameras that have reported since the last HubNews that had an `elapsed_s`."""
    elapsed_s: float
    records: int
    watched: dict[str, tuple[str, ...]]
    paused: tuple[str, ...]
    cuts: dict[str, tuple[Cut, ...]]
