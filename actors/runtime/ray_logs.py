"""Keeps Ray's own logs in bounds, and its warnings in the site's format."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import ray
import structlog

KEPT = 12  # files of the last few processes that died, which may say why
_OF_A_PROCESS = re.compile(r"(?:worker|python-core|event_CORE_WORKER).*[-_](\d+)\.(?:out|err|log)")
# The supervisor reports the first, and a site with many cameras is bound to cause the second.
_EXPECTED = re.compile("A worker died or was killed|worker processes have been started")

log = structlog.get_logger()


def relay_warnings() -> None:
    """Ray prints its warnings to a command's standard output, and has no setting for them."""

    def relay(batch: dict[str, Any], ignore_prefix: bool) -> None:
        for line in batch["lines"]:
            (log.debug if _EXPECTED.search(line) else log.warning)("Ray warns", warning=line)

    ray._private.worker.print_to_stdstream = relay  # type: ignore[assignment]


def prune() -> None:
    """Ray keeps the logs of every process that it has run. A new actor calls this on its node."""
    node: Any = ray._private.worker.global_worker.node
    folder = Path(node.get_logs_dir_path())
    with suppress(OSError):  # another actor is at it
        dead = [
            path
            for path in folder.rglob("*")
            if (name := _OF_A_PROCESS.match(path.name)) and not psutil.pid_exists(int(name[1]))
        ]
        for path in sorted(dead, key=lambda path: -path.stat().st_mtime)[KEPT:]:
            path.unlink()
