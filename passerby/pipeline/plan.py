"""All that a command asks of a site."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from passerby.topology import Topology


@dataclass(frozen=True)
class Output:
    path: Path
    format: Literal["jsonl", "mot"] = "jsonl"
    min_score: float | None = None
    """Replaces each camera's own threshold."""


@dataclass(frozen=True)
class Plan:
    topology: Topology
    outputs: tuple[Output, ...] = ()
    replay: bool = False
    """Recorded video as fast as possible, with no viewer and no notification."""
    topology_path: Path | None = None
    token: str = field(default="", repr=False)
    revision: int = 0
    """Rises with each edit of the topology."""

    def for_camera(self, name: str) -> Topology:
        """The topology without what that camera's actors have no use for."""
        own = {"cameras": {name: self.topology.cameras[name]}, "notify": ()}
        return self.topology.model_copy(update=own)
