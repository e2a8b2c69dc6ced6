"""What the supervisor and the hub tell each other, once a second."""

from passerby.events.event import Cut
from passerby.pipeline.reports import Usage
from passerby.status import CameraStatus, NodeStatus, PoolStatus
from passerby.wire import message


@message
class Supervision:
    pools: dict[str, PoolStatus]
    restarts: dict[str, int]
    """Of each camera's actors."""
    nodes: tuple[NodeStatus, ...] = ()
    problems: tuple[str, ...] = ()


@message
class Demand:
    revision: int
    """Of the plan that the hub has."""
    usage: dict[str, Usage]
    """Of each pool, since the last Demand."""
    cameras: dict[str, CameraStatus]
    watched: dict[str, tuple[str, ...]]
    paused: tuple[str, ...]
    cuts: dict[str, tuple[Cut, ...]]
