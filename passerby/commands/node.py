"""`passerby node`."""

import resource
from collections.abc import Sequence

from passerby.commands.launcher import Launcher
from passerby.commands.state import state_folder

OPEN_FILES = 65_536
"""Ray keeps several files open for each actor, and the usual limit is 1,024."""


def node(launcher: Launcher, options: Sequence[str]) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    launcher.start_node(options, state_folder("ray-home"))
