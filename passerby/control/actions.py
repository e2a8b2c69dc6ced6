"""What the reconciler is told about the actors, and what it asks to have done to them."""

from dataclasses import dataclass, field

from passerby.config.detectors import Pool
from passerby.control.placement import Node
from passerby.errors import PasserbyError
from passerby.messages.supervision import HubNews
from passerby.messages.traits import Traits


@dataclass
class Observed:
    """The actors and the nodes that there are, and what has happened since the last round.

    Actors go by their names. A worker, which is a camera's two actors, goes by its camera actor's.
    """

    alive: set[str] = field(default_factory=set)
    nodes: list[Node] = field(default_factory=list)
    located: dict[str, str] = field(default_factory=dict)
    """The node of each worker and replica that has begun to run."""
    loaded: dict[str, Traits] = field(default_factory=dict)
    answered: set[str] = field(default_factory=set)
    """The replicas that have answered a probe."""
    ended: dict[str, str | PasserbyError] = field(default_factory=dict)
    """Why a worker or a replica's loading failed; or a stopped worker's warning, if it had one."""
    news: list[HubNews] = field(default_factory=list)


@dataclass(frozen=True)
class RunWorker:
    """Follow a worker until it ends. If it is given a node, start it there first."""

    name: str
    camera: str
    node: str | None = None
    skip_tracks: int = 0


@dataclass(frozen=True)
class LoadReplica:
    """Have a replica load its model. If it is `new`, start it first, on `node` or wherever."""

    name: str
    pool: str
    spec: Pool
    new: bool = False
    node: str | None = None


@dataclass(frozen=True)
class Probe:
    """Send a replica a call, which queues behind its looks."""

    name: str


@dataclass(frozen=True)
class Kill:
    name: str


Action = RunWorker | LoadReplica | Probe | Kill
