"""Every use of Ray's private names. pyproject.toml pins Ray, and a test fails if one changes."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
from ray._private.node import Node
from ray.experimental import internal_kv

HEAD_RESOURCE = "node:__internal_head__"
LEFT_OUT = ("start_monitor", "start_api_server")
WORKER_MODULE = "ray._private.workers.default_worker"
_NAMESPACE = "passerby"


def leave_out_cluster_services() -> None:
    """A lone machine has no use for the autoscaler's monitor, nor for the dashboard's process,
    which Ray starts for its statistics even when it is turned off. `ray.init` has no setting."""
    for starter in LEFT_OUT:
        setattr(Node, starter, lambda *_, **__: None)


def start_workers_with(script: str) -> None:
    """Has Ray run that script in place of its own worker's. `ray.init` has no setting."""
    start_raylet = Node.start_raylet

    def start(node: Node, *arguments: Any, **options: Any) -> None:
        node._ray_params.worker_path = script
        start_raylet(node, *arguments, **options)

    Node.start_raylet = start  # type: ignore[method-assign, assignment]


def run_worker() -> None:
    """Runs Ray's own worker in this process, on the arguments in `sys.argv`."""
    runpy.run_module(WORKER_MODULE, run_name="__main__")


def divert_warnings(take: Callable[[str], None]) -> None:
    """Ray prints its warnings to a command's standard output, and has no setting for them."""

    def relay(batch: dict[str, Any], ignore_prefix: bool) -> None:
        for line in batch["lines"]:
            take(line)

    ray._private.worker.print_to_stdstream = relay  # type: ignore[assignment]


def logs_folder() -> Path:
    node: Any = ray._private.worker.global_worker.node
    return Path(node.get_logs_dir_path())


def put(key: str, value: bytes | None) -> None:
    """Keeps a value in the head's memory, where it outlives every actor. None deletes it."""
    if value is None:
        internal_kv._internal_kv_del(key, namespace=_NAMESPACE)
    else:
        internal_kv._internal_kv_put(key, value, namespace=_NAMESPACE)


def get(key: str) -> bytes | None:
    value: bytes | None = internal_kv._internal_kv_get(key, namespace=_NAMESPACE)
    return value
