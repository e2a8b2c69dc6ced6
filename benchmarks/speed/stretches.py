"""Cuts the clips that benchmark cameras play."""

import subprocess
from collections.abc import Sequence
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
    visits: tuple[int, ...] = ()
    """The frames at which the everyday site's visit begins."""


def busy(footage: Path, folder: Path, count: int) -> list[Stretch]:
    """pets-s2l1 from different keyframes in its first half, each to its end."""
    clip = footage / "pets-s2l1"
    with av.open(clip / "video.mp4") as source:
        keys = [n for n, packet in enumerate(source.demux(video=0)) if packet.is_keyframe]
    starts = [keys[n * len(keys) // (2 * count)] for n in range(count)]
    return [
        Stretch(
            cut(clip / "video.mp4", folder / f"busy-{start}.mp4", start), start, clip / "gt.txt"
        )
        for start in starts
    ]


def quiet(footage: Path, folder: Path, count: int) -> list[Stretch]:
    """The first seconds of the office, repeated for ten minutes."""
    video = footage / "office" / "video.mp4"
    with av.open(video) as source:
        frames = round(QUIET_S * source.streams.video[0].average_rate)
    path = cut(video, folder / "quiet.mp4", 0, frames, times=round(600 / QUIET_S))
    return [Stretch(path, 0)] * count


def crowd(footage: Path, folder: Path, count: int) -> list[Stretch]:
    """A minute of pets-s2l1 tiled three by two, which shows about thirty people."""
    clip, path, truth = footage / "pets-s2l1", folder / "crowd.mp4", folder / "crowd.txt"
    across, down, width, height = 3, 2, 768, 576
    if not path.exists():
        tiles = f"split={across},hstack={across},split={down},vstack={down}"
        codec = ["-c:v", "libx264", "-preset", "veryfast", "-bf", "0", "-g", "14", "-t", "70"]
        command = ["ffmpeg", "-v", "error", "-i", clip / "video.mp4", "-filter_complex", tiles]
        subprocess.run([*command, *codec, path], check=True)
    rows = [line.split(",") for line in (clip / "gt.txt").read_text().split()]
    truth.write_text(
        "".join(
            f"{frame},{int(track) + 1000 * tile},{float(x) + tile % across * width},"
            f"{float(y) + tile // across * height},{','.join(rest)}\n"
            for frame, track, x, y, *rest in rows
            for tile in range(across * down)
        )
    )
    return [Stretch(path, 0, truth)] * count


def cut(video: Path, target: Path, start: int, stop: int | None = None, times: int = 1) -> Path:
    """Copies the packets from `start` to `stop`, one or more times over."""
    return join(video, target, [(start, stop)] * times)


def join(video: Path, target: Path, spans: Sequence[tuple[int, int | None]]) -> Path:
    """Copies those spans of packets, one after another, without encoding them again."""
    with av.open(video) as source, av.open(target, "w") as copy:
        original = source.streams.video[0]
        stream = copy.add_stream_from_template(original)
        everything = [packet for packet in source.demux(original) if packet.size]
        end = 0
        for start, stop in spans:
            packets = everything[start:stop]
            shift = end - packets[0].pts
            end = max(packet.pts for packet in packets) + packets[0].duration + shift
            for packet in packets:
                again = av.Packet(bytes(packet))
                again.pts, again.dts = packet.pts + shift, packet.dts + shift
                again.time_base, again.is_keyframe = packet.time_base, packet.is_keyframe
                again.stream = stream
                copy.mux(again)
    return target
