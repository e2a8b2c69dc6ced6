"""What the commands need from the actors. cli.py hands them `actors.launcher`, which has it all."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from passerby.messages.plan import Plan
from passerby.messages.status import SiteStatus
from passerby.messages.supervision import Progress


class StartedSite(Protocol):
    def progress(self, wait_s: float) -> Progress | None: ...

    def has_stopped(self, progress: Progress | None) -> bool: ...

    def status(self) -> SiteStatus: ...


class Cluster(Protocol):
    def namespaces(self) -> set[str]: ...

    def status(self, namespace: str) -> SiteStatus: ...

    def stop(self, namespace: str) -> None: ...


class Launcher(Protocol):
    def running(
        self, plan: Plan, namespace: str, address: str | None = None
    ) -> AbstractContextManager[StartedSite]: ...

    def connected(self, address: str) -> AbstractContextManager[Cluster]: ...

    def has_autoscaler(self) -> bool: ...

    def start_node(self, options: Sequence[str], spare_home: Path) -> None: ...
