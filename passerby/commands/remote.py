"""Finds a site on a cluster, with no help from the command that started it."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from passerby.commands.launcher import Cluster, Launcher
from passerby.config.loading import load_topology, topology_path
from passerby.errors import InputError, PasserbyError

NAMESPACE = "passerby/site/"
CONNECT_S = 5.0


def require_reachable(address: str) -> None:
    """Fails at once if nothing answers there. Ray itself would try for many minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if "/" in address or not host or not port.isdecimal() or int(port) > 65535:
        raise InputError("--address: give `auto`, or the head's HOST:PORT, as in 192.0.2.1:6379.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_S).close()
    except (OSError, UnicodeError) as error:
        raise PasserbyError(
            f"--address: nothing answers at {address} ({error}). Check that the cluster is up."
        ) from None


@contextmanager
def site_on(launcher: Launcher, address: str, wanted: str | None) -> Iterator[tuple[Cluster, str]]:
    """Connects, and gives the namespace of the site with that name or topology, or the only one."""
    if wanted and (path := topology_path([wanted])):
        wanted = load_topology(path).name
    require_reachable(address)
    with launcher.connected(address) as cluster:
        sites = [name for name in cluster.namespaces() if name.startswith(NAMESPACE)]
        names = sorted(name.removeprefix(NAMESPACE) for name in sites)
        if not names:
            raise PasserbyError("No site is running on this cluster.")
        if wanted is None and len(names) > 1:
            raise InputError(f"Several sites are running: {', '.join(names)}. Give one's name.")
        if wanted is not None and wanted not in names:
            raise PasserbyError(
                f"{wanted}: no such site is running. These are: {', '.join(names)}."
            )
        yield cluster, NAMESPACE + (wanted or names[0])
