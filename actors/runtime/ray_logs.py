"""Keeps Ray's own logs in bounds, and its warnings in the site's format."""

import re
from contextlib import suppress

import psutil
import structlog

from actors.runtime import private

KEPT = 12  # files of the last few processes that died, which may say why
_OF_A_PROCESS = re.compile(r"(?:worker|python-core|event_CORE_WORKER).*[-_](\d+)\.(?:out|err|log)")
# The supervisor reports the first, and a site with many cameras is bound to cause the second.
_EXPECTED = re.compile("A worker died or was killed|worker processes have been started")

log = structlog.get_logger()


def relay_warnings() -> None:
    def relay(line: str) -> None:
        (log.debug if _EXPECTED.search(line) else log.warning)("Ray warns", warning=line)

    private.divert_warnings(relay)


def prune() -> None:
    """Ray keeps the logs of every process that it has run. A new actor calls this on its node."""
    with suppress(OSError):  # another actor is at it
        dead = [
            path
            for path in private.logs_folder().rglob("*")
            if (name := _OF_A_PROCESS.match(path.name)) and not psutil.pid_exists(int(name[1]))
        ]
        for path in sorted(dead, key=lambda path: -path.stat().st_mtime)[KEPT:]:
            path.unlink()
