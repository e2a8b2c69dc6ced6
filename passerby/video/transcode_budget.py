"""The share of a machine's CPU that all its transcoders may use between them."""

import os
import struct
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

SHARE = 0.25
"""Of the machine's cores. The rest is detection's."""
CREDIT_S = 2.0
"""Unused time that may be saved up, so that a new stream can catch up at full speed."""
MAX_DEBT_S = 5.0
_TIME = struct.Struct("d")


class Budget:
    """A token bucket. Each camera is a process of its own, so the level is kept in a file.

    The file holds the time at which the CPU spent so far will have been paid for. It is not
    locked: a lost update forgives a few milliseconds.
    """

    def __init__(self, path: Path | None = None, cores: float | None = None) -> None:
        self._path = path or platformdirs.user_cache_path("passerby") / "transcode-budget"
        self._cores = cores or SHARE * _machine_cores()
        self._paid_at_s = 0.0

    def spend(self, cpu_s: float) -> float:
        """Books CPU time, and returns the debt: the seconds for which to spend nothing more."""
        now_s = time.time()
        with suppress(OSError, struct.error):  # without the file, each transcoder has its own
            (self._paid_at_s,) = _TIME.unpack(self._path.read_bytes())
        paid_at_s = max(now_s - CREDIT_S, self._paid_at_s) + cpu_s / self._cores
        self._paid_at_s = min(paid_at_s, now_s + MAX_DEBT_S)
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.write(_TIME.pack(self._paid_at_s))  # in place, so never seen empty
        return max(self._paid_at_s - now_s, 0)


def _machine_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
