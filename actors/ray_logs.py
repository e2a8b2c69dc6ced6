"""Ray keeps the logs of every process that it has ever run, and a site runs for months."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import ray

KEPT = 24  # files of the last few processes that died, which may say why
_OF_A_PROCESS = re.compile(r"(?:worker|python-core|event_CORE_WORKER).*[-_](\d+)\.(?:out|err|log)")


def prune() -> None:
    """Tidies this node. A new actor calls it, since only new actors bring new files."""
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
