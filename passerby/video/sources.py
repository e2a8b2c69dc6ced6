"""Opens any kind of source as one kind of thing: a run of packets that starts at a keyframe."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

from passerby.config import address
from passerby.config.cameras import Camera
from passerby.messages.packets import Packet
from passerby.video.demuxer import FIRST_PICTURE_S, Demuxer
from passerby.video.images import ImageFolder
from passerby.video.known_certificates import Remember, remember
from passerby.video.opening import open_container, open_web_container
from passerby.video.polling import PolledImage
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


def open_source(
    source: str, camera: Camera, patience_s: float = FIRST_PICTURE_S, remember: Remember = remember
) -> Source:
    """`source` is the camera's `source` or its `detect_source`."""
    if address.kind(source) == "simulated":
        from passerby.video.simulated import Simulation

        return Simulation(source, camera.rotate)
    if address.kind(source) == "file" and Path(source).is_dir():
        return ImageFolder(source, camera)
    if address.scheme(source) in ("http", "https"):
        return _open_web(source, camera, patience_s, remember)
    return Demuxer(source, camera, patience_s, open_container(source, camera, patience_s, remember))


def _open_web(source: str, camera: Camera, patience_s: float, remember: Remember) -> Source:
    from passerby.video.web_client import WebClient
    from passerby.video.web_file import WebFile
    from passerby.video.web_video import WebVideo

    with ExitStack() as opened:
        client = opened.enter_context(closing(WebClient(source, camera, remember, patience_s)))
        file = opened.enter_context(closing(WebFile(client, source)))
        if image := file.image():
            found: Source = PolledImage(client, image, camera)
        else:
            video = WebVideo(client, file)
            container = open_web_container(source, camera, patience_s, video)
            found = Demuxer(source, camera, patience_s, container, video)
        opened.pop_all()
    return found
