"""How many replicas a pool should have."""

import math
from collections.abc import Sequence

TARGET_LOAD = 0.7  # of each replica's time; queues grow quickly above it
GROW_AFTER = 3  # measurements
SHRINK_AFTER = 30


def wanted_replicas(loads: Sequence[float], current: int, least: int, most: int) -> int:
    """`loads` are how many replicas were busy in each of the last seconds, newest last."""
    needs = [math.ceil(load / TARGET_LOAD) for load in loads]
    if len(needs) >= GROW_AFTER:
        current = max(current, min(needs[-GROW_AFTER:]))
    if len(needs) >= SHRINK_AFTER:
        current = min(current, max(needs[-SHRINK_AFTER:]))
    return min(max(current, least), most)
