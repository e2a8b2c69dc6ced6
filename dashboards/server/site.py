"""What the viewer needs from the running site."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from passerby.config.topology import Topology
from passerby.messages.status import SiteStatus

if TYPE_CHECKING:
    from passerby.hub.events import SiteEvents


class Site(Protocol):
    """Implemented by the hub. Everything is called on its event loop, and must not block."""

    @property
    def topology(self) -> Topology:
        """Replaced when the file is edited, so read it afresh each time."""
        ...

    @property
    def topology_path(self) -> Path | None: ...

    @property
    def events(self) -> "SiteEvents": ...

    def status(self) -> SiteStatus: ...

    def metrics(self) -> bytes: ...

    def watch(self, streams: Mapping[str, frozenset[str]]) -> None:
        """Sets the whole demand: for each camera, some of "main", "sub" and "layers"."""
        ...
