"""Follows a running site's topology file."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import structlog
import watchfiles

from passerby.commands.preparing import prepared
from passerby.config.loading import load_topology
from passerby.config.topology import Topology
from passerby.errors import PasserbyError
from passerby.messages.plan import Plan

if TYPE_CHECKING:
    from actors.site import SiteHandle

SETTLE_S = 0.2  # an editor may write a file in pieces
RECHECK_MS = 3000  # a network disk, a link or a container's mount may give no notice of a change

Version = tuple[int, int, int] | None

log = structlog.get_logger()


def version(path: Path) -> Version:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


class Edits:
    def __init__(self, path: Path) -> None:
        """Make it before the file is read, so that no edit falls in between."""
        self._path, self._version = path.absolute(), version(path)
        self._stopping = threading.Event()

    @contextmanager
    def followed(self, plan: Plan, started: Topology, site: "SiteHandle") -> Iterator[None]:
        """`started` is the topology as the file gave it."""
        threading.Thread(target=self._follow, args=(plan, started, site), daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()

    def _follow(self, plan: Plan, started: Topology, site: "SiteHandle") -> None:
        for _ in self._saves():
            try:
                edited = plan.edited(started, prepared(load_topology(self._path)))
                site.apply(edited)
            except PasserbyError as error:
                if not self._stopping.is_set():
                    log.error("the edit was refused", reason=str(error))
                    site.refuse(str(error))
            else:
                notice = {"notice": edited.notice} if edited.notice else {}
                log.info("the edit was taken up", **notice)

    def _saves(self) -> Iterator[None]:
        for _ in self._hints():
            if (seen := version(self._path)) != self._version:
                time.sleep(SETTLE_S)
                if seen == version(self._path):
                    self._version = seen
                    yield

    def _hints(self) -> Iterator[object]:
        with suppress(OSError):  # the system has no watch to spare
            yield from watchfiles.watch(
                self._path.parent,
                watch_filter=None,
                recursive=False,
                debounce=1000,
                step=250,
                rust_timeout=RECHECK_MS,
                yield_on_timeout=True,
                stop_event=self._stopping,
                raise_interrupt=False,
            )
        while not self._stopping.wait(RECHECK_MS / 1000):
            yield None
