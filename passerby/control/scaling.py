"""How many replicas a pool should have."""

import math
from collections.abc import Sequence
from statistics import median

from passerby.messages.reports import Usage

GROW_ABOVE = 0.7  # of each replica's time; queues grow quickly beyond it
SHRINK_BELOW = 0.5  # what the replicas that stay may carry. The gap between the two stops flapping
SMOOTHING = 5  # measurements. A burst shorter than half of this adds no replica
SHRINK_AFTER = 30
EMPTY_AFTER = 60  # the next doubt then waits for a replica to start


def offered_load(usage: Usage, shed: int, elapsed_s: float) -> float:
    """Returns how many replicas would have been busy, had no look been refused and no frame
    shed."""
    load = usage.service_s / elapsed_s
    if usage.looks:
        load *= 1 + usage.refused / usage.looks
    if usage.frames:
        # Frames that are closer together differ less: four times as many cost about twice as much.
        load *= math.sqrt(1 + shed / usage.frames)
    return max(load, 1e-3) if usage.refused else load


def usual_load(loads: Sequence[float]) -> float:
    return median(loads[-SMOOTHING:]) if loads else 0.0


def needed_replicas(load: float) -> int:
    return math.ceil(load / GROW_ABOVE)


def wanted_replicas(loads: Sequence[float], current: int, least: int, most: int) -> int:
    """`loads` are the offered loads of the last seconds, newest last."""
    if len(loads) >= SHRINK_AFTER + SMOOTHING:
        peak = max(usual_load(loads[: len(loads) - age]) for age in range(SHRINK_AFTER))
        current = min(current, max(math.ceil(peak / SHRINK_BELOW), 1))
    if len(loads) >= SMOOTHING:
        current = max(current, needed_replicas(usual_load(loads)))
    if any(loads[-EMPTY_AFTER:]):
        current = max(current, 1)
    elif len(loads) >= EMPTY_AFTER:
        current = 0
    return min(max(current, least), most)
