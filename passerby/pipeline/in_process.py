"""The whole chain in the caller's process, for scripts and notebooks."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from passerby.config.cameras import Camera
from passerby.config.topology import Topology
from passerby.events.masks import apply_masks
from passerby.experts.store import fetch
from passerby.messages.assignment import Route
from passerby.messages.records import Record
from passerby.pipeline.fuser import Fuser
from passerby.pipeline.look_planner import LookPlanner
from passerby.pipeline.replay import replay
from passerby.pipeline.replica import load_replica
from passerby.tracking.tuning import Tuning
from passerby.video.frames import Frame
from passerby.video.recording import Recording


def find_people(video: str | os.PathLike[str], **settings: Any) -> Iterator[Record]:
    """The records of a recording, as `passerby detect` gives them.

    `settings` are a topology's top-level keys, such as `detectors`, or a camera's, such as
    `detect_fps`.
    """
    own = {key: settings.pop(key) for key in list(settings) if key in Camera.model_fields}
    name = Path(video).stem or "video"
    cameras = {name: {"source": os.fspath(video), **own}}
    topology = Topology.model_validate({"cameras": cameras, **settings})
    camera = topology.cameras[name]
    recording = Recording(camera)
    for record in analyse(recording, name, topology):
        yield apply_masks(record, camera).above(topology.min_score(name))
    if recording.warning:
        warnings.warn(recording.warning, stacklevel=2)


def analyse(
    frames: Iterable[Frame], camera: str, topology: Topology, tuning: Tuning | None = None
) -> Iterator[Record]:
    """The records of those frames, with everyone in them, however low their score."""
    pools = topology.pools | {name: fetch(spec) for name, spec in topology.detectors.items()}
    replicas = {name: load_replica(pool) for name, pool in pools.items()}
    planner, fuser = LookPlanner(live=False), Fuser(camera, topology, tuning=tuning)
    planner.routes = {name: Route.to(pools[name], each.traits) for name, each in replicas.items()}
    for batch, looks, shown in replay(frames, planner, lambda look: look):
        fuser.expect(batch, 0)
        for look in looks:
            fuser.add(look.question, replicas[look.question.pool].answer(look))
        yield from fuser.release(0)
        planner.steer(fuser.steering(), shown)
