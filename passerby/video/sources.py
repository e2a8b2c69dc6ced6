"""Opens any kind of source as one kind of thing: a run of packets that starts at a keyframe."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from passerby.config import address
from passerby.config.cameras import Camera
from passerby.messages.packets import Packet
from passerby.video.demuxer import FIRST_PICTURE_S, Demuxer
from passerby.video.images import ImageFolder
from passerby.video.timeline import Timeline


class Source(Protocol):
    """Opening and reading raise SourceError. Use and close it on one thread."""

    fps: float | None
    """As the source states it."""
    frames: int | None
    """How many it says that it has."""
    ends: bool
    """A recording, whose end is no fault."""
    paced: bool
    """Its packets come in real time by themselves."""
    damaged: int
    """Packets and images that were unusable before they reached a decoder."""
    truncated: bool
    """Known once the packets have run out."""

    def packets(self, timeline: Timeline) -> Iterator[Packet]: ...

    def close(self) -> None: ...


def open_source(source: str, camera: Camera, patience_s: float = FIRST_PICTURE_S) -> Source:
    """`source` is the camera's `source` or its `detect_source`."""
    if address.kind(source) == "simulated":
        from passerby.video.simulated import Simulation

        return Simulation(source, camera.rotate)
    if address.kind(source) == "file" and Path(source).is_dir():
        return ImageFolder(source, camera)
    return Demuxer(source, camera, patience_s)
