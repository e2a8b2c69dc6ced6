"""An event's own part of a stored clip, in the camera's codec or in one that browsers play."""

import math
from contextlib import closing
from pathlib import Path

from passerby.config.cameras import Camera
from passerby.media.clips import write_clip
from passerby.video.ring import PacketRing
from passerby.video.sampler import Sampler
from passerby.video.sources import open_source
from passerby.video.timeline import Timeline
from passerby.video.transcode import MAX_FPS, Encoder


def excerpt(path: Path, span_s: tuple[float, float] | None, h264: bool) -> bytes:
    """Returns a clip from the keyframe before the span. Only `h264` has it encoded again."""
    ring = PacketRing(max_s=math.inf)
    with closing(open_source(str(path), Camera(source=str(path)))) as source:
        for packet in source.packets(Timeline()):
            ring.append(packet)
    packets = ring.between(*(span_s or (0, math.inf)))
    if h264:
        sampler, encoder, given, packets = Sampler(MAX_FPS), Encoder(), packets, []
        for coded in (*given, None):
            for frame in sampler.feed(coded) if coded else sampler.flush():
                packets += encoder.encode(frame)
    return write_clip(packets)
