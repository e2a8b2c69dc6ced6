"""Gives asyncio code a store on a thread of its own, and explains what goes wrong with its disk."""

import asyncio
import errno
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from passerby.errors import PasserbyError
from passerby.storage.folder import Folder
from passerby.storage.store import Store

T = TypeVar("T")

RETRY_S = 1.0


class DiskError(PasserbyError):
    """The store could not be written. It may work again later."""


class Writer:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._store: Store | None = None
        self._thread = ThreadPoolExecutor(1, "store")

    async def start(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self.folder.lock))

    async def stop(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._close))
        self._thread.shutdown()

    async def run(self, work: Callable[[Store], T]) -> T:
        """Does work in turn with all other work, opening the store if it could not be before."""
        return await asyncio.wrap_future(self._thread.submit(self._run, work))

    async def insist(self, work: Callable[[Store], T]) -> T:
        """Like `run`, but waits for as long as the disk fails."""
        while True:
            try:
                return await self.run(work)
            except DiskError:
                await asyncio.sleep(RETRY_S)

    def _run(self, work: Callable[[Store], T]) -> T:
        try:
            self._store = self._store or Store(self.folder)
            return work(self._store)
        except (OSError, sqlite3.DatabaseError) as error:
            raise DiskError(self._explain(error)) from error

    def _explain(self, error: Exception) -> str:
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
        if self._store:
            self._store.close()
        self.folder.unlock()
