"""Cuts the clips that benchmark cameras play, without encoding them again."""

from dataclasses import dataclass
from pathlib import Path

import av

QUIET_S = 3.0  # the office is empty for a little longer than this


@dataclass(frozen=True)
class Stretch:
    path: Path
    first_frame: int
    """Its place in the whole clip."""
    truth: Path | None = None


def busy(footage: Path, folder: Path, count: int) -> list[Stretch]:
    """pets-s2l1 from different keyframes in its first half, each to its end."""
    clip = footage / "pets-s2l1"
    with av.open(clip / "video.mp4") as source:
        keys = [n for n, packet in enumerate(source.demux(video=0)) if packet.is_keyframe]
    starts = [keys[n * len(keys) // (2 * count)] for n in range(count)]
    return [
        Stretch(cut(clip / "video.mp4", folder / f"busy-{n}.mp4", start), start, clip / "gt.txt")
        for n, start in enumerate(starts)
    ]


def quiet(footage: Path, folder: Path, count: int) -> list[Stretch]:
    """The first seconds of the office, repeated for ten minutes."""
    video = footage / "office" / "video.mp4"
    with av.open(video) as source:
        frames = round(QUIET_S * source.streams.video[0].average_rate)
    path = cut(video, folder / "quiet.mp4", 0, frames, times=round(600 / QUIET_S))
    return [Stretch(path, 0)] * count


def cut(video: Path, target: Path, start: int, stop: int | None = None, times: int = 1) -> Path:
    """Copies the packets from `start` to `stop`, one or more times over."""
    with av.open(video) as source, av.open(target, "w") as copy:
        original = source.streams.video[0]
        stream = copy.add_stream_from_template(original)
        packets = [packet for packet in source.demux(original) if packet.size][start:stop]
        first = packets[0].pts
        length = max(packet.pts for packet in packets) + packets[0].duration - first
        for turn in range(times):
            for packet in packets:
                again, shift = av.Packet(bytes(packet)), turn * length - first
                again.pts, again.dts = packet.pts + shift, packet.dts + shift
                again.time_base, again.is_keyframe = packet.time_base, packet.is_keyframe
                again.stream = stream
                copy.mux(again)
    return target
