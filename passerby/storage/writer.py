"""Gives asyncio code a store on a thread of its own, and heals or explains what goes wrong."""

import asyncio
import errno
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

import structlog

from passerby.errors import InputError, PasserbyError
from passerby.storage.folder import Folder
from passerby.storage.repair import is_damage, repair
from passerby.storage.store import Store
from passerby.tasks import Notices

T = TypeVar("T")

RETRY_S = 1.0
STALL_S = 5.0

log = structlog.get_logger()


class DiskError(PasserbyError):
    """The store could not be used. It may work again later."""


class Writer:
    def __init__(self, folder: Folder, notices: Notices, started_s: float) -> None:
        self.folder = folder
        self.store: Store | None = None
        self._notices, self._started_s = notices, started_s
        self._thread = ThreadPoolExecutor(1, "store")
        self._busy_since_s: float | None = None
        self._damaged = False

    @property
    def stall(self) -> str | None:
        """The problem, if a piece of work is taking far too long."""
        if (since_s := self._busy_since_s) and time.monotonic() - since_s > STALL_S:
            return f"The disk that holds {self.folder.path} is not answering. Check it."
        return None

    async def start(self) -> None:
        """Raises InputError if the folder or its database is not for this site to use."""

        def open_store() -> None:
            self.folder.lock()
            with suppress(DiskError), self.explaining():
                self.store = Store(self.folder, self._started_s)

        await asyncio.wrap_future(self._thread.submit(open_store))
        await self.run(lambda _: None)  # If it did not open, this repairs it or says why.

    async def stop(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._close))
        self._thread.shutdown()

    async def run(self, work: Callable[[Store], T]) -> T:
        """Does work in turn with all other work, after opening or repairing the store."""
        return await asyncio.wrap_future(self._thread.submit(self._run, work))

    async def insist(self, work: Callable[[Store], T]) -> T:
        """Does as `run` does, but waits for as long as the disk fails."""
        while True:
            try:
                return await self.run(work)
            except DiskError:
                await asyncio.sleep(RETRY_S)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns a failure into a DiskError. Damage is repaired before the next piece of work."""
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            self._damaged |= is_damage(error)
            raise DiskError(self._explain(error)) from error

    def _run(self, work: Callable[[Store], T]) -> T:
        self._busy_since_s = time.monotonic()
        try:
            with self.explaining():
                return work(self._sound_store())
        except InputError as error:
            raise DiskError(str(error)) from error
        finally:
            self._busy_since_s = None

    def _sound_store(self) -> Store:
        if self.store and not self.store.is_in_place():
            self._close()
            self._damaged = False
            self._tell(
                f"The events in {self.folder.path} were deleted or replaced while the site ran. "
                "New ones are stored there again. To restore a backup, stop the site first."
            )
        if not self.store or self._damaged:
            self._close()
            self.folder.lock()
            repaired, self._damaged = self._damaged and repair(self.folder), False
            self.store = Store(self.folder, self._started_s)
            if repaired:  # Only now can whoever hears of it read the store.
                self._tell(repaired)
        return self.store

    def _tell(self, notice: str) -> None:
        log.warning("the store has changed", reason=notice)
        self._notices.add(notice)

    def _explain(self, error: Exception) -> str:
        if is_damage(error):
            return f"The database in {self.folder.path} is damaged, and is being repaired. Wait."
        full = (
            getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or (self.folder.path.is_dir() and self.folder.free_bytes() < 1 << 20)
        )
        if full:
            return f"The disk that holds {self.folder.path} is full. Free some space."
        cause = getattr(error, "strerror", None) or error
        return f"{self.folder.path} cannot be written ({cause}). Check the disk."

    def _close(self) -> None:
        store, self.store = self.store, None
        if store:
            store.close()
        self.folder.unlock()
