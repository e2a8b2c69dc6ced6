"""The parts of `passerby detect` that need no Ray: its options and its summary."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError
from rich.console import Group
from rich.table import Table
from rich.text import Text

from passerby.config.catalogue import expert_name
from passerby.config.detectors import Detector, Replicas
from passerby.config.topology import SEGMENTATION, Topology
from passerby.errors import InputError
from passerby.video.recording import Recording

MOT_MIN_SCORE = 0.05
EVERY_FRAME_FPS = 240


def with_options(
    topology: Topology,
    detect_fps: float | None,
    models: Sequence[str],
    replicas: int | None,
    *,
    every_frame: bool,
) -> Topology:
    """Returns the topology as the command line alters it."""
    cameras = topology.cameras
    if fps := detect_fps or (EVERY_FRAME_FPS if every_frame else None):
        cameras = {name: c.model_copy(update={"detect_fps": fps}) for name, c in cameras.items()}
    detectors = _detectors(models) or topology.detectors
    if topology.fusion.min_matches > len(detectors):
        raise InputError(
            f"--model: fusion.min_matches is {topology.fusion.min_matches}. Give that many models."
        )
    if replicas:
        fixed = {"replicas": Replicas(min=replicas, max=replicas)}
        detectors = {name: spec.model_copy(update=fixed) for name, spec in detectors.items()}
    return topology.model_copy(update={"cameras": cameras, "detectors": detectors})


def _detectors(models: Sequence[str]) -> dict[str, Detector]:
    detectors: dict[str, Detector] = {}
    for model in dict.fromkeys(models):
        try:
            spec = Detector(model=model)
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"--model: {cause}") from None
        name = expert_name(model)
        if name in detectors or name == SEGMENTATION:
            name = f"{name}-{len(detectors) + 1}"
        detectors[name] = spec
    return detectors


def expected_frames(topology: Topology) -> int | None:
    """Opens every recording, so that a bad one is refused at once. None if one does not say."""
    counts = []
    for camera in topology.cameras.values():
        recording = Recording(camera)
        recording.close()
        counts.append(recording.expected)
    return None if None in counts else sum(filter(None, counts))


@dataclass
class _Tally:
    frames: int = 0
    with_people: int = 0
    most: int = 0
    length_s: float = 0.0
    tracks: set[int] = field(default_factory=set)


def summary(records: Path, taken_s: float, out: Path) -> Group:
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    everyone: set[int] = set()
    with records.open(encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            tally, people = tallies[record["camera"]], record["people"]
            tally.frames += 1
            tally.with_people += bool(people)
            tally.most = max(tally.most, len(people))
            tally.length_s = record["pts_s"]
            tally.tracks.update(person["track"] for person in people)
            everyone.update(person["person"] for person in people if person["person"])
    table = Table("Camera", box=None, pad_edge=False)
    for heading in ("Frames", "With people", "Most at once", "Tracks"):
        table.add_column(heading, justify="right")
    for name, tally in sorted(tallies.items()):
        figures = (tally.frames, tally.with_people, tally.most, len(tally.tracks))
        table.add_row(Text(name), *(f"{figure:,}" for figure in figures))
    video_s = sum(tally.length_s for tally in tallies.values())
    found = f"Different people: {len(everyone):,}. " if everyone else ""
    return Group(
        table, Text(f"{found}Read {video_s:,.0f} s of video in {taken_s:,.0f} s. Wrote {out}")
    )
