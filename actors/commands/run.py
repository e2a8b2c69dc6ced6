"""`passerby run`: a live site."""

import os
import secrets
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rich.console import Console

from actors.runtime import ray_runtime
from passerby.commands.preparing import prepared, writable
from passerby.events.store import data_dir_for
from passerby.logs import configure_logs
from passerby.pipeline.plan import Output, Plan
from passerby.topology_file import topology_for, topology_path


def run(
    arguments: Sequence[str],
    *,
    out: Path | None = None,
    port: int | None = None,
    duration_s: float | None = None,
    address: str | None = None,
) -> None:
    topology, path = prepared(topology_for(arguments)), topology_path(arguments)
    viewer = topology.viewer if port is None else topology.viewer.model_copy(update={"port": port})
    topology = topology.model_copy(update={"viewer": viewer, "data_dir": data_dir_for(topology)})
    plan = Plan(
        topology,
        (Output(writable(out, "--out", topology, path)),) if out else (),
        topology_path=path and path.absolute(),
        token=os.environ.get("PASSERBY_TOKEN") or secrets.token_urlsafe(24),
    )
    configure_logs()
    with suppress(KeyboardInterrupt), ray_runtime(f"passerby/{topology.name}", address):
        from actors.site import running  # Ray may be imported only now

        with running(plan) as site:
            while not ((progress := site.progress(1)) and progress.ready):
                if progress and progress.failure:
                    raise progress.failure
            _announce(plan, progress.url)
            until_s = time.monotonic() + (duration_s or float("inf"))
            while (left_s := until_s - time.monotonic()) > 0:
                time.sleep(min(left_s, 1))


def _announce(plan: Plan, url: str | None) -> None:
    console, count = Console(highlight=False, soft_wrap=True), len(plan.topology.cameras)
    link = f"{url}/?token={plan.token}" if sys.stdout.isatty() else f"{url}/"
    console.print(f"Watching {count} camera{'s' * (count != 1)}: {link}", markup=False)
