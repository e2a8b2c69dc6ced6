"""An address that gives one image each time that it is asked."""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from typing import TYPE_CHECKING

from passerby.config.cameras import Camera
from passerby.messages.packets import Packet
from passerby.video import opening
from passerby.video.faults import NOT_VIDEO, SourceError
from passerby.video.images import image_format
from passerby.video.size_limit import check_image_size
from passerby.video.timeline import Timeline

if TYPE_CHECKING:
    from passerby.video.web_client import WebClient


class PolledImage:
    """Asks `detect_fps` times a second, or as often as the camera answers if that is less."""

    paced, truncated, damaged = True, False, 0

    def __init__(self, client: "WebClient", first: bytes, camera: Camera) -> None:
        self._client, self._first, self._rotate = client, first, camera.rotate
        self._period_s = 1 / camera.detect_fps
        self.fps: float | None = camera.detect_fps
        self.frames: int | None = None
        self.ends = False

    def take_once(self) -> None:
        """Makes it a recording of one photograph."""
        self.ends, self.paced, self.frames = True, False, 1

    def packets(self, timeline: Timeline) -> Iterator[Packet]:
        data = self._first
        if not (format := image_format(data, self._rotate)):
            check_image_size(self._client.source, data)
            raise SourceError(self._client.source, NOT_VIDEO)
        self._client.timeout_s = opening.SILENCE_S
        timeline.restart(self._period_s)
        # A frame has the time at which it was due, since the sampler drops one that comes early.
        due_s = time.monotonic()
        for index in count():
            age_s = due_s - timeline.origin_s if self.paced else None
            times_s = timeline.place(None, key=True, arrival_s=age_s)
            yield Packet(data, *times_s, time.time(), True, format, index)
            if self.ends:
                return
            due_s = max(due_s + self._period_s, time.monotonic())
            time.sleep(max(due_s - time.monotonic(), 0))
            data = self._fetch()

    def close(self) -> None:
        self._client.close()

    def _fetch(self) -> bytes:
        from passerby.video.web_file import WebFile

        with closing(WebFile(self._client, self._client.source)) as file:
            if image := file.image():
                return image
        raise SourceError(self._client.source, "the address no longer gives an image. Check it")
