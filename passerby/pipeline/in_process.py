"""The whole chain in the caller's process, for scripts and notebooks."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from passerby.config.cameras import Camera
from passerby.config.topology import Topology
from passerby.experts.store import with_model_files
from passerby.messages.assignment import Assignment, Route
from passerby.messages.looks import Answer, Look
from passerby.messages.mode import REPLAY
from passerby.messages.records import Record
from passerby.messages.reports import Feedback
from passerby.messages.site import Learnt
from passerby.messages.wire import pack, unpack
from passerby.pipeline.dispatcher import Call, Dispatcher
from passerby.pipeline.fuser import Fuser
from passerby.pipeline.replay import ReplayPipeline
from passerby.pipeline.replica import Replica, load_replica
from passerby.site.replay import SiteReplay
from passerby.storage.replays import salts
from passerby.tracking.tuning import Tuning
from passerby.video.frames import Frame
from passerby.video.recording import Recording


def find_people(video: str | os.PathLike[str], **settings: Any) -> Iterator[Record]:
    """Yields the records of a recording, as `passerby detect` gives them.

    `settings` are a topology's top-level keys, such as `detectors`, or a camera's, such as
    `detect_fps`.
    """
    own = {key: settings.pop(key) for key in list(settings) if key in Camera.model_fields}
    name = Path(video).stem or "video"
    cameras = {name: {"source": os.fspath(video), **own}}
    topology = Topology.model_validate({"cameras": cameras, **settings})
    recording = Recording(topology.cameras[name])
    records = analyse(recording, name, topology)
    if topology.reidentify:
        records = SiteReplay(topology, salts(topology.cameras).__getitem__, Learnt()).identify(
            records
        )
    for record in records:
        yield record.above(topology.min_score(name))
    if recording.warning:
        warnings.warn(recording.warning, stacklevel=2)


def analyse(
    frames: Iterable[Frame], camera: str, topology: Topology, tuning: Tuning | None = None
) -> Iterator[Record]:
    """Yields the records of those frames, with everyone in them, however low their score."""
    pools = with_model_files(topology).pools
    replicas = {name: load_replica(pool) for name, pool in pools.items()}
    routes = {name: Route.to(pools[name], each.traits, (name,)) for name, each in replicas.items()}
    pipeline = ReplayPipeline(frames, Dispatcher(LocalReplicas(replicas), REPLAY))
    pipeline.mask(topology.cameras[camera].mask_outlines)
    pipeline.assign(Assignment(routes, topology.latency_s), 0)
    fuser = Fuser(camera, topology, tuning=tuning)
    while not ((update := pipeline.step(0)) and update.closing):
        if update:
            fuser.expect(update.batch, 0)
            for reply in update.replies:
                fuser.add(reply.question, unpack(reply.answer, Answer))
            yield from fuser.release(0)
            pipeline.hear(Feedback(fuser.steering()), 0)


class LocalReplicas:
    """Answers each look at once, so a call is its own answer."""

    def __init__(self, replicas: Mapping[str, Replica]) -> None:
        self._replicas = replicas

    def connect(self, names: Sequence[str]) -> set[str]:
        return set(names)

    def send(self, name: str, look: Look) -> Call:
        return look.question, pack(self._replicas[name].answer(look))

    def finished(self, calls: Sequence[Call]) -> Sequence[Call]:
        return calls

    def answer(self, call: Any) -> bytes:
        return bytes(call[1])
