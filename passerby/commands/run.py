"""`passerby run`: a live site."""

import math
import os
import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

import structlog

from passerby.commands import detaching
from passerby.commands.control import ControlSocket
from passerby.commands.launcher import Launcher, StartedSite
from passerby.commands.preparing import writable
from passerby.commands.remote import NAMESPACE, require_reachable
from passerby.commands.state import site_file, site_token
from passerby.config.loading import file_stamp, topology_for, topology_path
from passerby.config.topology import Topology
from passerby.errors import PasserbyError
from passerby.experts.store import with_model_files
from passerby.logs import configure_logs
from passerby.messages.plan import Output, Plan
from passerby.signals import interrupt_once
from passerby.storage.store import data_dir_for

ATTEND_S = 2.0
START_S = 900.0  # long enough for an autoscaler to set up a node

log = structlog.get_logger()


def run(
    launcher: Launcher,
    arguments: Sequence[str],
    *,
    out: Path | None = None,
    port: int | None = None,
    duration_s: float | None = None,
    address: str | None = None,
    detach: bool = False,
) -> None:
    path = topology_path(arguments)
    stamp = file_stamp(path) if path else None  # First, so that no edit falls in between.
    written = topology_for(arguments)
    if address:
        require_reachable(address)
    topology = _settled(with_model_files(written), path, port)
    token, token_path = site_token(topology.name)
    topology.viewer.require_unlike(token)
    plan = Plan(
        topology,
        (Output(writable(out, "--out", topology, path)),) if out else (),
        topology_path=path and path.absolute(),
        file_stamp=stamp,
        written=written,
        environment={k: value for k, value in os.environ.items() if not k.startswith("RAY_")},
        token=token,
        cluster=bool(address),
        elastic=bool(address) and launcher.has_autoscaler(),
        detached=detach,
    )
    serve = partial(_serve, launcher, plan, address, duration_s or math.inf)
    if detach:
        log_path = site_file("logs", topology.name, ".log")
        _announce(plan, token_path, detaching.detach(serve, log_path))
        print(f"Its log is {log_path}. `passerby stop` ends it.")
    else:
        serve(partial(_announce, plan, token_path))


def _settled(topology: Topology, path: Path | None, port: int | None) -> Topology:
    """Returns the topology with a folder and a port, which a restarted hub will use again."""
    port = topology.viewer.port if port is None else port
    if port == 0:
        with suppress(OSError), socket.create_server((topology.viewer.host, 0)) as free:
            port = free.getsockname()[1]
    viewer = topology.viewer.model_copy(update={"port": port})
    return topology.model_copy(update={"viewer": viewer, "data_dir": data_dir_for(topology, path)})


def _serve(
    launcher: Launcher,
    plan: Plan,
    address: str | None,
    duration_s: float,
    announce: Callable[[str], None],
) -> None:
    configure_logs()
    interrupt_once()
    control = ControlSocket(plan.topology.name, plan.topology_path)
    running = launcher.running(plan, NAMESPACE + plan.topology.name, address)
    with suppress(KeyboardInterrupt), control.open(), running as site:
        control.status = site.status
        if not (url := _await_start(site)):
            return
        announce(url)
        until_s = time.monotonic() + duration_s
        while (left_s := until_s - time.monotonic()) > 0 and not site.has_stopped(site.progress(0)):
            time.sleep(min(left_s, ATTEND_S))


def _await_start(site: StartedSite) -> str | None:
    """Returns the viewer's address; None if the site was stopped first."""
    deadline_s, told = time.monotonic() + START_S, set[str]()
    while not site.has_stopped(progress := site.progress(1)):
        if progress and progress.ready:
            return progress.url
        if progress and progress.failure:
            raise progress.failure
        for problem in set(progress.problems if progress else ()) - told:
            log.warning("waiting to start", reason=problem)
            told.add(problem)
        if time.monotonic() > deadline_s:
            raise PasserbyError(" ".join([f"The site did not start in {START_S:g} s.", *told]))
    return None


def _announce(plan: Plan, token_path: Path | None, url: str) -> None:
    """Only a terminal gets the token: anything else may be a log."""
    count = len(plan.topology.cameras)
    watching = f"Watching {count} camera{'s' * (count != 1)}: {url}/"
    if sys.stdout.isatty():
        print(f"{watching}?token={quote(plan.token, safe='')}", flush=True)
    else:
        where = token_path or "PASSERBY_TOKEN"
        print(f"{watching}\nSign in with the token in {where}", flush=True)
