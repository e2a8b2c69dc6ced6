"""Places a person at a moment from the detections on both sides of it.

A walker's box swings with each stride, and a half-hidden one jumps. Frames are fused a batch at a
time, so most of them can be steadied by later detections at no cost in delay.
"""

from collections.abc import Sequence
from typing import NamedTuple

from passerby.detections import Box

SPAN_S = 0.75  # a little more than one step
MAX_SHIFT = 0.05  # of the height: a box further off the line than this has turned or stopped


class Fix(NamedTuple):
    """A detection on a track."""

    at_s: float
    box: Box
    weight: float


def smoothed(fixes: Sequence[Fix], at_s: float) -> Box:
    """Fits a straight line through the fixes, in which the nearer and surer count more."""
    total = mean_t = mean_tt = x = y = xt = yt = width = height = 0.0
    for fix_s, (left, top, w, h), sureness in fixes:
        t = fix_s - at_s
        weight = sureness / (1 + (t / SPAN_S) ** 2) ** 3
        across, down = (left + w / 2) * weight, (top + h / 2) * weight
        total += weight
        mean_t += weight * t
        mean_tt += weight * t * t
        x, y, xt, yt = x + across, y + down, xt + across * t, yt + down * t
        width, height = width + weight * w, height + weight * h
    mean_t, x, y, width, height = (value / total for value in (mean_t, x, y, width, height))
    lever = mean_t / max(mean_tt / total - mean_t**2, 1e-4)
    x -= (xt / total - x * mean_t) * lever
    y -= (yt / total - y * mean_t) * lever
    for fix_s, (left, top, w, h), sureness in fixes:
        if fix_s == at_s:
            slack = MAX_SHIFT * height / sureness
            x = min(max(x, left + w / 2 - slack), left + w / 2 + slack)
            y = min(max(y, top + h / 2 - slack), top + h / 2 + slack)
    return x - width / 2, y - height / 2, width, height
