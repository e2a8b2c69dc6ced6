"""Starts sites and nodes for the commands. Ray is imported only once its settings are made."""

from collections.abc import Iterator
from contextlib import contextmanager

from actors.runtime.node_start import has_autoscaler, start_node
from actors.runtime.session import ray_runtime
from passerby.commands.launcher import Cluster, StartedSite
from passerby.messages.plan import Plan

__all__ = ["connected", "has_autoscaler", "running", "start_node"]


@contextmanager
def running(plan: Plan, namespace: str, address: str | None = None) -> Iterator[StartedSite]:
    """Runs a site, on the cluster at that address or else on a Ray of its own."""
    with ray_runtime(namespace, address):
        from actors.site import SiteHandle

        site = SiteHandle(plan)
        try:
            yield site
        finally:
            site.stop()


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    with ray_runtime("passerby/visitor", address):
        from actors import site

        yield site
