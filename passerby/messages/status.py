"""How the cameras and pools are doing."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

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


@dataclass(frozen=True)
class Health:
    state: State = "starting"
    reason: str = ""
    """The cause in plain words, with no secret in it."""


@dataclass(frozen=True)
class CameraStatus:
    state: State = "starting"
    reason: str = ""
    people: int | None = None
    """None when unknown."""
    fps: float = 0.0
    latency_s: float | None = None
    shed: int = 0
    """Frames that were due for analysis and were left out. Counts rise until the hub restarts."""
    records: int = 0
    late: int = 0
    """Answers that came after their frame's deadline."""
    damaged: int = 0
    uncut: int = 0
    """Snapshots and clips that could not be made."""
    reconnects: int = 0
    restarts: int = 0
    """How often the camera's actors have been replaced."""
    decoder: str = ""
    node: str = ""
    lost: int = 0
    """Events, snapshots and clips that were lost while the hub was away."""
    blind: bool = False
    """The camera is `stalled` because no detector answers, though its video is fine."""
    asleep: bool = False
    """Nothing moves, so at most its keyframes are being decoded."""
    awake_reason: str = ""
    """Why it cannot sleep even when nothing moves, and which setting would let it."""


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class NodeStatus:
    address: str
    cpus: float
    cameras: int
    replicas: int


class SiteCount(NamedTuple):
    """The fields of the same names in SiteStatus."""

    people: int | None = None
    unseen: tuple[str, ...] = ()
    people_today: int | None = None


@dataclass(frozen=True)
class SiteStatus:
    """`dataclasses.asdict` of this is the reply to /api/status."""

    cameras: dict[str, CameraStatus]
    pools: dict[str, PoolStatus]
    nodes: tuple[NodeStatus, ...] = ()
    problems: tuple[str, ...] = ()
    """What is wrong with the site as a whole: what is short, a broken edit, a full disk."""
    people: int | None = None
    """How many are in view, each counted once however many cameras see them. None if unknown."""
    unseen: tuple[str, ...] = ()
    """The cameras that cannot see. With any, `people` is a lower bound."""
    people_today: int | None = None
    """How many different people have made a visit since midnight."""
