"""All that a command asks of a site."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from passerby.config.cameras import CameraDefaults
from passerby.config.topology import Topology
from passerby.messages.mode import LIVE, Mode

FileStamp = tuple[int, int, int] | None

FIXED_KEYS = ("name", "data_dir")
FIXED_VIEWER_KEYS = ("host", "port", "prefix", "tls")


@dataclass(frozen=True)
class Output:
    path: Path
    format: Literal["jsonl", "mot", "packed"] = "jsonl"
    """A `packed` file has whole records, for the command to read back."""
    min_score: float | None = None
    """Replaces each camera's own threshold."""


@dataclass(frozen=True)
class Plan:
    topology: Topology
    outputs: tuple[Output, ...] = ()
    mode: Mode = LIVE
    topology_path: Path | None = None
    file_stamp: FileStamp = None
    """The state of the topology's file when it was last read."""
    written: Topology | None = None
    """The topology as the file gave it at the start, before the command's options changed it."""
    environment: dict[str, str] = field(default_factory=dict, repr=False)
    """The command's variables, which an edited topology may name."""
    token: str = field(default="", repr=False)
    cluster: bool = False
    """Ray was there before the command, and may have other nodes."""
    elastic: bool = False
    """Ray's autoscaler may add nodes."""
    detached: bool = False
    """The site stays when its command is gone."""
    started_s: float = field(default_factory=time.time)
    version: int = 0
    """Rises with each edit that is taken up."""
    notice: str | None = None
    """Why the topology's file and the running site differ."""
    is_refused: bool = False
    """The file has an edit that was not taken up."""

    def for_camera(self, name: str) -> Topology:
        """Returns the topology without what that camera's actors have no use for."""
        viewer = self.topology.viewer.model_copy(update={"tokens": {}, "ice_servers": ()})
        own = {"cameras": {name: self.topology.cameras[name]}, "notify": (), "viewer": viewer}
        return self.topology.model_copy(update=own | {"camera_defaults": CameraDefaults()})

    def edited(self, saved: Topology, stamp: FileStamp) -> Self:
        """Returns the plan for a file that now reads as `saved`."""
        now, started = self.topology, self.written or self.topology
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
        topology, version = saved.model_copy(update=kept), self.version + 1
        return replace(
            self,
            topology=topology,
            file_stamp=stamp,
            version=version,
            notice=notice,
            is_refused=False,
        )

    def refused(self, reason: str, stamp: FileStamp) -> Self:
        """Returns the same site, saying why an edit was not taken up."""
        notice = f"The edit was refused, and the site runs as before: {reason}"
        return replace(self, file_stamp=stamp, notice=notice, is_refused=True)


@dataclass(frozen=True)
class Outcome:
    """What became of an edit."""

    version: int
    """The version of the topology that is now running."""
    refusal: str | None = None
