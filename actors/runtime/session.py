"""Starts a private Ray, or joins a cluster, and leaves nothing behind."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from actors.runtime import fork_request, fork_server, isolation
from passerby import logs
from passerby.errors import PasserbyError
from passerby.scratch import scratch_folder
from passerby.signals import ignore_signals, interrupt_once

OBJECT_STORE_BYTES = 256 << 20  # only clips and large looks pass through it


@contextmanager
def ray_runtime(namespace: str, address: str | None = None) -> Iterator[None]:
    """Within this, Ray is connected, and Ctrl-C and SIGTERM both raise KeyboardInterrupt."""
    interrupt_once()
    with scratch_folder() as home, ExitStack() as held:
        before = set(psutil.Process().children(recursive=True))
        try:
            # Ray puts the current folder on its workers' path, ahead of Passerby's own modules.
            with chdir(home):
                _connect(home, namespace, address, held)
            interrupt_once()  # Ray installs a handler of its own
            yield
        finally:
            ignore_signals()
            _disconnect(before)


def _connect(home: Path, namespace: str, address: str | None, held: ExitStack) -> None:
    own_home = os.environ.get("HOME", str(Path.home()))
    os.environ[logs.FORMAT_VARIABLE] = logs.log_format(sys.stderr)
    options: dict[str, Any] = {"namespace": namespace, "logging_level": logging.ERROR}
    if address:
        os.environ.update(isolation.EVERYWHERE)
    else:
        os.environ.update(isolation.local_environment(home))
        options |= {
            "include_dashboard": False,
            "object_store_memory": OBJECT_STORE_BYTES,
            "resources": {"TPU": 0},  # or Ray may ask a metadata address about TPUs
            "_temp_dir": str(home),
        }
    forks = not address and sys.platform == "linux"  # On macOS, system libraries forbid a fork.
    if forks:
        held.enter_context(fork_server.start(home))  # It does its imports while Ray starts.
    import ray

    from actors.runtime import private

    if not address:
        private.leave_out_cluster_services()
    if forks:
        private.start_workers_with(fork_request.__file__)
    try:
        ray.init(address or "local", **options)
    except ConnectionError as error:
        raise PasserbyError(f"--address: {error} Check that the cluster is up.") from None
    finally:
        os.environ["HOME"] = own_home


def _disconnect(before: set[psutil.Process]) -> None:
    """Ray's own shutdown asks each process in turn and does not wait for its workers."""
    started = [each for each in psutil.Process().children(recursive=True) if each not in before]
    if ray := sys.modules.get("ray"):
        with suppress(Exception):  # an interrupted start leaves Ray in any state
            ray.shutdown()
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs([each for each in started if _runs(each)], timeout=0.5)


def _runs(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    return False
