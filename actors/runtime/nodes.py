"""The cluster's nodes, as Ray lists them."""

from typing import Any

import ray

from actors.runtime.private import HEAD_RESOURCE
from passerby.control.placement import Node

LABEL = "passerby"
ROLE_LABEL = "passerby-role"
"""A node on which this is `replicas` gets no camera that does not ask for it."""


def list_nodes(*, cluster: bool) -> list[Node]:
    """A lone machine takes every camera, however little memory it has."""
    return [_node(entry, cluster) for entry in ray.nodes() if entry["Alive"]]  # type: ignore[no-untyped-call]


def own_address() -> str:
    return str(ray.util.get_node_ip_address())  # type: ignore[no-untyped-call]


def _node(entry: dict[str, Any], cluster: bool) -> Node:
    resources, labels = entry["Resources"], entry["Labels"]
    return Node(
        entry["NodeID"],
        entry["NodeManagerAddress"],
        resources.get("CPU", 0),
        resources.get("GPU", 0),
        resources.get("memory", 0) if cluster else float("inf"),
        labels.get(LABEL),
        head=HEAD_RESOURCE in resources,
        for_cameras=labels.get(ROLE_LABEL) != "replicas",
    )
