"""Temporary folders that a cleaner of /tmp leaves alone, and that a later command clears away."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX, MARK = "pby-", "locked"
MAX_FOLDER_CHARS = 20  # Ray's sockets lie under this folder, and a socket's path is short.


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Removes the folders of commands that were killed, and yields a new one.

    It is locked while in use, which systemd-tmpfiles respects too.
    """
    parent = tempfile.gettempdir()
    parent = parent if len(parent) <= MAX_FOLDER_CHARS else "/tmp"
    for mark in Path(parent).glob(f"{PREFIX}*/{MARK}"):
        with suppress(OSError), _locked(mark.parent):
            shutil.rmtree(mark.parent)
    with (
        tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent, ignore_cleanup_errors=True) as name,
        _locked(Path(name)),
    ):
        Path(name, MARK).touch()
        yield Path(name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
