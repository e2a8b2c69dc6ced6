"""The files in `data_dir`, which only their owner can read, and the lock on them."""

import fcntl
import math
import os
import secrets
import shutil
import threading
import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from passerby.errors import InputError
from passerby.messages.events import MediaKind

SUFFIXES = {"snapshot": ".jpg", "clip": ".mp4"}
LOCK_WAIT_S = 2.0
"""A hub that was killed, or a command that is looking whether one runs, lets go within this."""


class Folder:
    """Media is written to `incoming` first and moved once the database lists it, so that a crash
    leaves neither a file that retention does not know nor a row whose file is missing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._incoming = path / "media" / "incoming"
        self._lock: int | None = None
        self._making_secret = threading.Lock()

    def lock(self) -> None:
        """Creates the folder and keeps other writers out, until `unlock` or the process ends."""
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            if not os.access(self.path, os.W_OK):
                raise PermissionError(0, "Permission denied")
            self._lock = os.open(self.path, os.O_RDONLY)
        except OSError as error:
            raise InputError(
                f"data_dir: {self.path} cannot be used ({error.strerror}). "
                "Name a folder that you can write to."
            ) from error
        deadline = time.monotonic() + LOCK_WAIT_S
        while not _try_lock(self._lock, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                self.unlock()
                raise InputError(
                    f"data_dir: {self.path} is in use by another Passerby. "
                    "Stop that one, or give this site a data_dir of its own."
                )
            time.sleep(0.05)

    def unlock(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def in_use(self) -> bool:
        if not self.path.is_dir():
            return False
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            return not _try_lock(descriptor, fcntl.LOCK_SH)
        finally:
            os.close(descriptor)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.path).free

    def media(self, event: str, kind: MediaKind) -> Path:
        # An id starts with the time, so each folder holds about five hours' events.
        return self.path / "media" / event[:5] / f"{event}{SUFFIXES[kind]}"

    @contextmanager
    def staging(self, events: Sequence[str], kind: MediaKind, data: bytes) -> Iterator[int]:
        """Puts a file in place for each event if the block succeeds. Yields the bytes each costs.

        They are links to one file, so that it lasts just as long as any of them.
        """
        self._incoming.parent.mkdir(0o700, exist_ok=True)
        self._incoming.mkdir(0o700, exist_ok=True)
        paths = [self._incoming / f"{event}{SUFFIXES[kind]}" for event in events]
        try:
            first = _write_private(paths[0], data)
            for path in paths[1:]:
                try:
                    path.hardlink_to(first)
                except OSError:  # exFAT and some network drives have no links
                    _write_private(path, data)
            yield math.ceil(len(data) / first.stat().st_nlink)
            for event, path in zip(events, paths, strict=True):
                self.place(path, event, kind)
        finally:
            for path in paths:
                path.unlink(missing_ok=True)

    def staged(self) -> Iterator[tuple[str, MediaKind, Path]]:
        for path in self._incoming.glob("*"):
            yield path.stem, "clip" if path.suffix == SUFFIXES["clip"] else "snapshot", path

    def place(self, staged: Path, event: str, kind: MediaKind) -> None:
        target = self.media(event, kind)
        target.parent.mkdir(0o700, exist_ok=True)
        staged.replace(target)

    def remove(self, event: str, kind: MediaKind) -> None:
        path = self.media(event, kind)
        path.unlink(missing_ok=True)
        if path.parent.is_dir():
            with os.scandir(path.parent) as entries:
                if next(entries, None) is None:
                    path.parent.rmdir()

    def webhook_secret(self) -> str:
        """Returns the site's secret for signing webhooks, which is made on first use."""
        path = self.path / "webhook-secret"
        with self._making_secret:
            if not path.exists():
                secret = b"whsec_" + b64encode(secrets.token_bytes(32)) + b"\n"
                _write_private(path.with_suffix(".new"), secret).replace(path)
        return path.read_text("utf-8-sig").strip()


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _write_private(path: Path, data: bytes) -> Path:
    try:
        path.touch(0o600)
        with path.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise
    return path
