"""What the viewer needs from the running site."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from passerby.config.editing import PlaceChange
from passerby.config.topology import Topology
from passerby.messages.plan import Outcome
from passerby.messages.status import SiteStatus

if TYPE_CHECKING:
    from passerby.hub.events import SiteEvents
    from passerby.hub.people import SitePeople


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

    @property
    def people(self) -> "SitePeople": ...

    @property
    def apply(self) -> Callable[[PlaceChange], Awaitable[Outcome]]:
        """Saves a change in the topology's file. Unless it is refused, `topology` then has it."""
        ...

    def status(self) -> SiteStatus: ...

    def metrics(self) -> bytes: ...

    def watch(self, streams: Mapping[str, frozenset[str]]) -> None:
        """Sets the whole demand: for each camera, some of "main", "sub" and "layers"."""
        ...
