"""Which node runs each camera, and each of the replicas that a pool must have."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from passerby.config import address
from passerby.config.cameras import Camera

CAMERA_BYTES = 200 << 20  # a camera's two actors
WORTH_MOVING = 1.25  # a move costs a camera a few seconds of records


@dataclass(frozen=True)
class Node:
    id: str
    address: str = ""
    cpus: float = 1
    gpus: float = 0
    memory_bytes: float = float("inf")
    label: str | None = None
    head: bool = False
    for_cameras: bool = True
    """False for nodes that come and go with the load, which a camera would keep from going."""


def allowed(camera: Camera, nodes: Sequence[Node]) -> list[Node]:
    """Returns the nodes of a cluster that can reach a camera."""
    if camera.node is not None:
        return [node for node in nodes if node.label == camera.node]
    if address.kind(camera.source) in ("file", "webcam"):
        return [node for node in nodes if node.head]
    return [node for node in nodes if node.cpus and node.for_cameras]


def choose(
    nodes: Sequence[Node], counts: Mapping[str | None, int], suspect: Collection[str | None] = ()
) -> Node | None:
    """Returns the node with the fewest cameras for its cores, if any has the memory for one
    more."""
    roomy = [n for n in nodes if (counts.get(n.id, 0) + 1) * CAMERA_BYTES <= n.memory_bytes]
    return min(
        roomy,
        key=lambda node: (node.id in suspect, _crowding(node, counts.get(node.id, 0) + 1)),
        default=None,
    )


def misplaced(
    cameras: Mapping[str, Camera], placed: Mapping[str, str], nodes: Sequence[Node]
) -> str | None:
    """Returns a camera that would be much better off on another node."""
    counts, by_id = Counter[str | None](placed.values()), {node.id: node for node in nodes}
    crowding = {node.id: _crowding(node, counts[node.id]) for node in nodes}
    tried = set()
    for name in sorted(placed, key=lambda name: -crowding.get(placed[name], 0)):
        camera, node = cameras[name], placed[name]
        alike = (node, camera.node, address.kind(camera.source))
        if node in by_id and alike not in tried:
            tried.add(alike)
            best = choose(allowed(camera, nodes), counts)
            if best and crowding[node] > WORTH_MOVING * _crowding(best, counts[best.id] + 1):
                return name
    return None


def why_unplaced(camera: Camera, nodes: Sequence[Node]) -> str:
    if allowed(camera, nodes):
        return "no node has the memory for another camera. Add a node."
    if camera.node is not None:
        return f"no node has the label passerby={camera.node}. Start one, or remove `node:`."
    return "no node with a CPU has joined the cluster. Start a worker."


def spread(count: int, hosts: Sequence[str], present: Sequence[str]) -> Counter[str]:
    """Returns how many of a pool's replicas each host should have: evenly, and moving as few as can
    be."""
    if not hosts:
        return Counter()
    have = Counter(present)
    order = sorted(hosts, key=lambda host: -have[host])
    return Counter(order[number % len(order)] for number in range(count))


def _crowding(node: Node, cameras: int) -> float:
    return cameras / max(node.cpus, 0.5)
