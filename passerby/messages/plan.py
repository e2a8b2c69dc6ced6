"""All that a command asks of a site."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from passerby.config.cameras import CameraDefaults
from passerby.config.topology import Topology

FIXED_KEYS = ("name", "data_dir")
FIXED_VIEWER_KEYS = ("host", "port", "prefix", "tls")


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
    cluster: bool = False
    """Ray was there before the command, and may have other nodes."""
    elastic: bool = False
    """Ray's autoscaler may add nodes."""
    detached: bool = False
    """The site stays when its command is gone."""
    notice: str | None = None
    """Why the topology's file and the running site differ."""

    def for_camera(self, name: str) -> Topology:
        """The topology without what that camera's actors have no use for."""
        viewer = self.topology.viewer.model_copy(update={"tokens": {}, "ice_servers": ()})
        own = {"cameras": {name: self.topology.cameras[name]}, "notify": (), "viewer": viewer}
        return self.topology.model_copy(update=own | {"camera_defaults": CameraDefaults()})

    def edited(self, started: Topology, saved: Topology) -> Self:
        """The plan for a file that read as `started` at the start, and now reads as `saved`."""
        now = self.topology
        stuck = [key for key in FIXED_KEYS if getattr(saved, key) != getattr(started, key)]
        stuck += [
            f"viewer.{key}"
            for key in FIXED_VIEWER_KEYS
            if getattr(saved.viewer, key) != getattr(started.viewer, key)
        ]
        viewer = saved.viewer.model_copy(
            update={key: getattr(now.viewer, key) for key in FIXED_VIEWER_KEYS}
        )
        kept = {key: getattr(now, key) for key in FIXED_KEYS} | {"viewer": viewer}
        notice = f"Restart the site to take up the new {' and '.join(stuck)}." if stuck else None
        return replace(self, topology=saved.model_copy(update=kept), notice=notice)

    def refused(self, reason: str) -> Self:
        """The same site, saying why an edit was not taken up."""
        return replace(self, notice=f"The edit was refused, and the site runs as before: {reason}")
