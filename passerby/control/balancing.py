"""Gives each camera a home replica in a pool, which gets its looks unless it falls behind."""

from collections import defaultdict
from collections.abc import Mapping

ROOMY = 0.5  # of a replica's time. Below this, a look seldom waits, and no camera moves out
WORTH_MOVING = 0.08  # a move wakes the camera
DISTANCE = 0.1  # what another node costs. Above WORTH_MOVING, so that cameras come back
LEAST_LOAD = 0.005  # so that idle cameras spread too


def balance(
    homes: Mapping[str, str],
    loads: Mapping[str, float],
    cameras: Mapping[str, str | None],
    replicas: Mapping[str, str],
) -> dict[str, str]:
    """Returns the new homes.

    `cameras` and `replicas` give the node of each, and `loads` the share of a replica's time that
    each camera takes.
    """
    if not replicas:
        return {}
    weights = {camera: max(loads.get(camera, 0), LEAST_LOAD) for camera in cameras}
    homes = {name: home for name, home in homes.items() if name in cameras and home in replicas}
    carried, on_node = dict.fromkeys(replicas, 0.0), defaultdict(list)
    for camera, replica in homes.items():
        carried[replica] += weights[camera]
    for replica, node in replicas.items():
        on_node[node].append(replica)

    def cost(camera: str, replica: str) -> float:
        away = DISTANCE * (replicas[replica] != cameras[camera])
        return max(carried[replica] + weights[camera], ROOMY) + away

    for camera in sorted(cameras, key=lambda camera: (camera in homes, -weights[camera])):
        home = homes.get(camera)
        if home:
            carried[home] -= weights[camera]
        groups = filter(None, (on_node.get(cameras[camera] or ""), replicas))
        emptiest = [min(group, key=carried.__getitem__) for group in groups]
        best = min(emptiest, key=lambda replica: cost(camera, replica))
        if home is None or cost(camera, best) < cost(camera, home) - WORTH_MOVING:
            home = homes[camera] = best
        carried[home] += weights[camera]
    return homes
