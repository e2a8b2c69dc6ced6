"""Estimates the cores that a site needs, from costs measured on this machine."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import cv2

from passerby.config.topology import Topology
from passerby.detections import Image
from passerby.messages.traits import Traits
from passerby.simulation.scenes import SCENES

# What cannot be measured without starting the site. docs/cameras.md compares the estimate.
_SITE_CORES = 0.03
"""Ray's own processes, the hub and the supervisor."""
_ACTOR_CORES = 0.003
"""An actor that is only waiting."""
_QUIET_FRAME_S = 0.0003
"""Keeping the background up to date."""
_BUSY_FRAME_S = 0.0025
"""That, and cropping, sending, fusing and tracking."""
_DOUBTS_PER_S = 0.5
_BUSY_MOSAIC = (4.0, 1.6)
"""The width and height, in person heights, of the crops around four people."""
_WHOLE_FRAME_PX = (640, 480)
_CLOSE_UP_PX = (68, 140)
_TIMING_S = 0.15


class Cores(NamedTuple):
    quiet: float
    """The cores that are needed with nobody in view of any camera."""
    busy: float
    """The cores that are needed with about four people in view of every camera."""


def time_look(look: Callable[[Image], object], traits: Traits) -> float:
    """Returns the CPU seconds that an expert or segmenter spends on one frame of a busy camera."""
    mosaic_px = tuple(round(side * traits.person_px) for side in _BUSY_MOSAIC)
    sizes = {"crops": mosaic_px, "boxes": _CLOSE_UP_PX}
    size = traits.size_px or sizes.get(traits.sees, _WHOLE_FRAME_PX)
    scene = SCENES["plaza"]
    background = scene.place()
    image = scene.draw(background, 0)
    if traits.sees == "foreground":
        image = cv2.compare(cv2.absdiff(image, background).max(axis=2), 40, cv2.CMP_GT)  # type: ignore[call-overload]
    image = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
    look(image)  # the first call allocates
    started_s, looks = time.process_time(), 0
    while not looks or (looks < 20 and time.process_time() - started_s < _TIMING_S):
        look(image)
        looks += 1
    return (time.process_time() - started_s) / looks


def cores_needed(
    topology: Topology, decode_cores: Mapping[str, float], look_s: Mapping[str, float]
) -> Cores:
    """Estimates the cores for the cameras in `decode_cores` and the pools in `look_s`."""
    pools = topology.pools
    actors = 2 * len(decode_cores) + sum(pools[name].replicas.min for name in look_s)
    fixed = _SITE_CORES + _ACTOR_CORES * actors + sum(decode_cores.values())
    frames = sum(topology.cameras[name].detect_fps for name in decode_cores)
    looks = {"always": frames, "doubt": _DOUBTS_PER_S * len(decode_cores)}
    looking = sum(looks[pools[name].when] * seconds for name, seconds in look_s.items())
    return Cores(fixed + frames * _QUIET_FRAME_S, fixed + frames * _BUSY_FRAME_S + looking)
