"""Watches sources for a few seconds, side by side, and measures what they send."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from passerby.config.cameras import Camera
from passerby.messages.packets import Format, Packet
from passerby.messages.status import Health
from passerby.video.faults import SourceError, no_picture
from passerby.video.frames import Picture
from passerby.video.picture_watch import PictureWatch
from passerby.video.sampler import Sampler
from passerby.video.sleep_policy import LEARNING, Activity, SleepPolicy
from passerby.video.sources import open_source
from passerby.video.timeline import Timeline

_SAMPLE_S = 2.0
"""Enough to measure a rate and the cost of decoding."""
_LONGEST_GOP_S = 12.0
"""Keyframes are not waited for beyond this."""


@dataclass(frozen=True)
class Findings:
    format: Format
    fps: float | None
    keyframe_s: float | None
    """None if only one keyframe came in `watched_s`."""
    watched_s: float
    decode_cores: float
    decoder: str
    damaged: int
    picture: Picture
    featureless: bool
    decoder_warning: str = ""
    awake_reason: str = ""
    """Why its decoder would not sleep, if nobody was moving while it was watched."""


def probe(sources: Sequence[tuple[str, Camera]], limit_s: float) -> list[Findings | Health]:
    """Returns what each source sends, or why it sends nothing. The waiting ends after `limit_s`."""
    listeners = [_Listener(source, camera, limit_s) for source, camera in sources]
    deadline_s = time.monotonic() + limit_s
    for listener in listeners:
        listener.start()
    for listener in listeners:
        listener.join(max(0, deadline_s - time.monotonic()))
    for listener in listeners:
        listener.enough = True
    return [listener.result() for listener in listeners]


class _Listener(threading.Thread):
    def __init__(self, source: str, camera: Camera, limit_s: float) -> None:
        super().__init__(daemon=True)
        self.enough = False
        self._source, self._camera, self._limit_s = source, camera, limit_s
        self._fault = no_picture(source, limit_s).health
        self._sample: list[Packet] = []
        self._keyframes_s: list[float] = []
        self._watched_s = 0.0
        self._sleep = SleepPolicy(camera.sleep)
        self._stated_fps: float | None = None

    def run(self) -> None:
        try:
            with closing(open_source(self._source, self._camera, self._limit_s)) as source:
                self._stated_fps = source.fps if source.ends else None
                for packet in source.packets(Timeline(time.monotonic())):
                    self._note(packet)
                    is_learning = self._sleep.awake_reason == LEARNING
                    measured = len(self._keyframes_s) > 1 and self._watched_s >= _SAMPLE_S
                    measured = measured and not is_learning
                    if measured or self.enough or self._watched_s >= _LONGEST_GOP_S:
                        return
        except SourceError as error:
            self._fault = error.health

    def _note(self, packet: Packet) -> None:
        if packet.key:
            self._keyframes_s.append(packet.pts_s)
        if self._watched_s < _SAMPLE_S:
            self._sample.append(packet)
        self._watched_s = packet.dts_s - self._sample[0].dts_s
        self._sleep.add(packet)
        self._sleep.hear(packet.pts_s, Activity.NOBODY)

    def result(self) -> Findings | Health:
        packets, keyframes_s = self._sample[:], self._keyframes_s[:]
        sampler = Sampler(self._camera.detect_fps, self._camera.hardware)
        started_s = time.thread_time()
        frames = [frame for packet in packets for frame in sampler.feed(packet)] + sampler.flush()
        spent_s = time.thread_time() - started_s
        if not frames:
            return self._fault
        # The first packets of a live stream often have no timestamps of their own.
        fps = self._stated_fps or _frame_rate(packets[len(packets) // 4 :])
        keyframe_rate = _rate(keyframes_s)
        watch = PictureWatch(can_freeze=False)
        watch.see(frames[-1])
        return Findings(
            format=packets[-1].format,
            fps=fps,
            keyframe_s=keyframe_rate and 1 / keyframe_rate,
            watched_s=self._watched_s,
            decode_cores=spent_s / len(packets) * (fps or self._camera.detect_fps),
            decoder=sampler.decoder.name,
            damaged=sampler.decoder.damaged,
            picture=frames[-1].picture,
            featureless=watch.featureless,
            decoder_warning=sampler.decoder.warning,
            awake_reason=self._sleep.awake_reason,
        )


def _frame_rate(packets: list[Packet]) -> float | None:
    times_s = sorted({packet.pts_s for packet in packets})
    if packets[-1].format.reorders and len(times_s) > 1:  # those at either end have gaps
        return 1 / median(later - earlier for earlier, later in pairwise(times_s))
    return _rate(times_s)


def _rate(times_s: list[float]) -> float | None:
    return (len(times_s) - 1) / (times_s[-1] - times_s[0]) if len(times_s) > 1 else None
