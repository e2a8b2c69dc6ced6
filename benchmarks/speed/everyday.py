"""Makes the everyday site's cameras: 15 fps, sensor noise, and a visitor for a tenth of the time.

The visit is the office's first. Between visits its empty picture is held, with fresh noise, as a
camera would see it: the clip's own compression pulses once a second, which no sensor does.
"""

import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.stretches import Stretch, join

FPS, GOP = 15, 30
VISIT_S = 5, 21  # The first visitor is in view from 6.4 s to 20 s.
EMPTY_GOPS, VISIT_GOPS, ROUND_GOPS = 20, 8, 68
SETTLING_GOPS = 2  # An encoder's first GOPs are unlike the rest.


class Sensor(NamedTuple):
    size: tuple[int, int]
    noise: int
    """The strength of ffmpeg's filter. At 4, x264 spends 2% of a keyframe on each empty frame."""

    @property
    def name(self) -> str:
        return f"everyday-{self.size[1]}p-{self.noise}"


def encode(footage: Path, folder: Path, sensor: Sensor) -> Path:
    """Returns an empty stretch and then the visit, at a variable bit rate."""
    path = folder / f"{sensor.name}.mp4"
    if not path.exists():
        held = f"tpad=start={EMPTY_GOPS * GOP}:start_mode=clone"
        filters = f"trim={VISIT_S[0]}:{VISIT_S[1]},setpts=PTS-STARTPTS,fps={FPS}"
        filters += f",scale={sensor.size[0]}:{sensor.size[1]},{held}"
        filters += f",noise=alls={sensor.noise}:allf=t"
        codec = f"-c:v libx264 -preset veryfast -crf 23 -bf 0 -g {GOP} -sc_threshold 0".split()
        video = footage / "office" / "video.mp4"
        command = ["ffmpeg", "-v", "error", "-i", video, "-vf", filters, *codec, "-an", path]
        subprocess.run(command, check=True)
    return path


def rounds(encoded: Path, target: Path, first_gop: int, count: int) -> Stretch:
    """Returns that many rounds of emptiness and a visit, beginning part of the way through one."""
    empty = range(SETTLING_GOPS, EMPTY_GOPS)
    one = [empty[n % len(empty)] for n in range(ROUND_GOPS - VISIT_GOPS)]
    one += range(EMPTY_GOPS, EMPTY_GOPS + VISIT_GOPS)
    gops = (one * (count + 1))[first_gop : first_gop + count * ROUND_GOPS]
    join(encoded, target, [(gop * GOP, (gop + 1) * GOP) for gop in gops])
    visits = tuple(n * GOP for n, gop in enumerate(gops) if gop == EMPTY_GOPS)
    return Stretch(target, 0, visits=visits)


def site(footage: Path, folder: Path, count: int, sensor: Sensor) -> list[Stretch]:
    """Returns cameras whose visits are evenly spread."""
    encoded = encode(footage, folder, sensor)
    return [
        rounds(encoded, folder / f"{sensor.name}-{n}.mp4", n * ROUND_GOPS // count, 1)
        for n in range(count)
    ]
