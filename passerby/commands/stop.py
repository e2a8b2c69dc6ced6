"""`passerby stop`."""

from passerby.commands.control import find_running
from passerby.commands.launcher import Launcher


def stop(launcher: Launcher, site: str | None = None, *, address: str | None = None) -> None:
    """Ends a site, once its open visits are closed and written."""
    if address:
        from passerby.commands.remote import NAMESPACE, site_on

        with site_on(launcher, address, site) as (cluster, namespace):
            cluster.stop(namespace)
        name = namespace.removeprefix(NAMESPACE)
    else:
        running = find_running(site)
        running.stop()
        name = running.name
    print(f"Stopped {name}.")
