"""How the cameras and pools are doing."""

from typing import Literal

from passerby.messages.wire import message

State = Literal[
    "starting",
    "live",
    "stalled",
    "frozen",
    "obscured",
    "unauthorised",
    "offline",
    "ended",
    "paused",
]


@message
class Health:
    state: State = "starting"
    reason: str = ""
    """In plain words, with no secret in it."""


@message
class CameraStatus:
    state: State = "starting"
    reason: str = ""
    people: int | None = None
    """None when unknown."""
    fps: float = 0.0
    latency_s: float | None = None
    shed: int = 0
    """Frames that were due for analysis and were left out. This and the counts below only rise."""
    records: int = 0
    late: int = 0
    """Answers that came after their frame's deadline."""
    damaged: int = 0
    uncut: int = 0
    """Snapshots and clips that could not be made."""
    reconnects: int = 0
    restarts: int = 0
    """Of the camera's actors."""
    decoder: str = ""
    node: str = ""


@message
class PoolStatus:
    replicas: int = 0
    queue: float = 0.0
    """The mean number of looks that are waiting for a replica."""
    provider: str = ""
    wanted: int = 0
    """Above `replicas` while some are starting, or do not fit."""
    load: float = 0.0
    """How many replicas the work would keep busy."""
    restarts: int = 0


@message
class NodeStatus:
    address: str
    cpus: float
    cameras: int
    replicas: int


@message
class SiteStatus:
    """`dataclasses.asdict` of this is the reply to /api/status."""

    cameras: dict[str, CameraStatus]
    pools: dict[str, PoolStatus]
    nodes: tuple[NodeStatus, ...] = ()
    problems: tuple[str, ...] = ()
    """What is wrong with the site as a whole: what is short, a broken edit, a full disk."""
