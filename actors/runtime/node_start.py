"""Runs `ray start`, with the settings that a site needs."""

import json
import os
import site
import sys
from collections.abc import Sequence
from pathlib import Path

from actors.runtime import isolation

BOOTSTRAP = "ray_bootstrap_config.yaml"
"""What `ray up` leaves in the head's home."""

PATIENT = {
    # A node that is cut off for half a minute comes back with its events. Its cameras do not wait
    # for Ray's verdict: the supervisor moves them when they fall silent.
    "RAY_health_check_failure_threshold": "12",
}
# `ray up` asks for the newer autoscaler, under which workers that are reached by SSH fail to join.
FORCED = {**isolation.EVERYWHERE, "RAY_enable_autoscaler_v2": "0"}


def has_autoscaler() -> bool:
    path = Path.home() / BOOTSTRAP
    return path.is_file() and "provider" in path.read_text()


def start_node(options: Sequence[str], spare_home: Path) -> None:
    environment = {**isolation.FRUGAL, **PATIENT, **os.environ, **FORCED}
    defaults = {"--resources": json.dumps({"TPU": 0})}  # or Ray may ask a metadata address
    if "--head" in options:
        defaults["--include-dashboard"] = "false"
        if not (Path.home() / BOOTSTRAP).exists():
            environment |= _as_home(spare_home)
    given = {option.partition("=")[0] for option in options}
    added = [f"{option}={value}" for option, value in defaults.items() if option not in given]
    start = [sys.executable, "-P", "-m", "ray.scripts.scripts", "start", *added, *options]
    os.execve(sys.executable, start, environment)


def _as_home(home: Path) -> dict[str, str]:
    """A head asks cloud metadata addresses who it is, unless that file is in its home."""
    (home / BOOTSTRAP).write_text("{}\n")
    token = os.environ.get("RAY_AUTH_TOKEN_PATH", str(Path.home() / ".ray" / "auth_token"))
    return {"HOME": str(home), "PYTHONUSERBASE": site.getuserbase(), "RAY_AUTH_TOKEN_PATH": token}
