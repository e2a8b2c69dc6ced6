"""A recording, read once through as fast as it can be decoded."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from passerby.config import address
from passerby.config.cameras import Camera
from passerby.video.faults import NOT_VIDEO, SourceError
from passerby.video.frames import Frame
from passerby.video.images import ImageFolder
from passerby.video.known_certificates import Remember, remember
from passerby.video.polling import PolledImage
from passerby.video.ring import PacketRing
from passerby.video.sleeper import Sleeper
from passerby.video.sources import open_source
from passerby.video.timeline import Timeline

_NEVER_ENDS = "it is live and never ends. Use `passerby run` for it"


class Recording:
    """The frames that `detect_fps` selects. Opening raises InputError with the cause.

    It reads `source`, not `detect_source`, and ignores `loop`.
    """

    def __init__(
        self, camera: Camera, ring: PacketRing | None = None, remember: Remember = remember
    ) -> None:
        self._name, self._ring = address.shown(camera.source), ring
        if address.kind(camera.source) == "webcam" or camera.source.startswith(("rtsp", "rtmp")):
            raise SourceError(camera.source, _NEVER_ENDS)
        self._source = source = open_source(camera.source, camera, remember=remember)
        if isinstance(source, PolledImage):
            source.take_once()
        self._packets = source.packets(Timeline())
        try:
            if not source.ends and address.kind(camera.source) != "simulated":
                raise SourceError(camera.source, _NEVER_ENDS)
            self._ahead = list(islice(self._packets, 2))
            if not self._ahead:
                raise SourceError(camera.source, NOT_VIDEO)
        except SourceError:
            source.close()
            raise
        first = self._ahead[0]
        album = isinstance(source, ImageFolder) and not camera.fps and source.is_album()
        self._alone = album or len(self._ahead) == 1
        self._opened_s = time.time()
        self.size = first.format.size
        """The first picture's width and height, as shown."""
        self.fps: float = source.fps or 25.0
        """The source's own rate."""
        share = min(1.0, camera.detect_fps / self.fps)
        self.expected: int | None = (
            math.floor((source.frames - 1) * share + 1e-6) + 1 if source.frames else None
        )
        """How many frames will be selected, going by the header."""
        self.warning: str | None = None
        """Set after the last frame, if the recording or its decoder had a fault."""
        self.sleeper = Sleeper(
            camera, math.inf if share == 1 else camera.detect_fps, every_frame=True
        )

    @property
    def damaged(self) -> int:
        return self._source.damaged + self.sleeper.decoder.damaged

    @property
    def decoder(self) -> str:
        return self.sleeper.decoder.name

    def __iter__(self) -> Iterator[Frame]:
        return (replace(f, alone=True) for f in self._frames()) if self._alone else self._frames()

    def _frames(self) -> Iterator[Frame]:
        count = 0
        try:
            for packet in chain(self._ahead, self._packets):
                # A simulated scene with no length is read for one turn of its loop.
                if not self._source.ends and count == self._source.frames:
                    break
                count += 1
                packet = replace(packet, time_s=self._opened_s + packet.pts_s)
                if self._ring is not None:
                    self._ring.append(packet)
                yield from self.sleeper.feed(packet)
            yield from self.sleeper.flush()
        finally:
            self.close()
        if self._source.truncated:
            self.warning = f"{self._name} is truncated: it ends early, after {count} frames."
        elif self.damaged:
            self.warning = f"{self._name} has {self.damaged} damaged frames."
        elif self.sleeper.decoder.warning:
            self.warning = f"{self._name}: {self.sleeper.decoder.warning}"

    def close(self) -> None:
        """Closes the source, which is needed only if the frames are not read to the end."""
        self._source.close()
