"""CPU for each camera-second: Passerby's whole process tree against the plain script.

    python -m benchmarks.speed FOOTAGE yolox_nano.onnx [SITE ...] [--runs 3] [--cameras 12]

Run it on an otherwise idle machine. docs/benchmarks.md has the method and the figures.
"""

import argparse
import math
from collections import Counter
from functools import cache
from itertools import groupby
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import av
import numpy as np

from benchmarks.speed import everyday, peers, running, scoring, stretches
from benchmarks.speed.breakdown import stages_ms
from benchmarks.speed.stretches import Stretch

SENSORS = {
    "everyday": everyday.Sensor((1920, 1080), noise=4),
    "cleaner": everyday.Sensor((1920, 1080), noise=2),
    "substreams": everyday.Sensor((640, 360), noise=4),
}
BUSY_SHARE = {"mixed": 1 / 3, "busy": 1}
CROWDS = 3  # cameras; more would not fit on two cores
SITES = (*SENSORS, *BUSY_SHARE, "crowd", "detect-busy", "detect-hour")
ABSENT_FRAMES = 50  # Records of nobody for this long separate two visits.

Figures = dict[str, float]
first_sight = cache(scoring.first_sight)


def cameras_of(name: str, footage: Path, folder: Path, count: int) -> list[Stretch]:
    if name in SENSORS:
        return everyday.site(footage, folder, count, SENSORS[name])
    if name == "crowd":
        return stretches.crowd(footage, folder, CROWDS)
    busy = round(count * BUSY_SHARE[name])
    return stretches.busy(footage, folder, busy) + stretches.quiet(footage, folder, count - busy)


def live(name: str, options: argparse.Namespace, folder: Path) -> Figures:
    clips = cameras_of(name, options.footage, folder, options.cameras)
    ours = running.live(clips, options.seconds)
    ours_ms, script_ms = ours.cpu_ms.total(), peers.live_ms(options.yolox, clips)
    figures = {"ms": ours_ms, "script's ms": script_ms, "ratio": script_ms / ours_ms}
    if name in SENSORS:
        decoding_ms = peers.live_ms(None, clips)
        figures |= {"decoding's ms": decoding_ms, "ratio to decoding": decoding_ms / ours_ms}
        encoded = everyday.encode(options.footage, folder, SENSORS[name])
        figures |= scoring.visits(ours, clips, first_sight(encoded))
    else:
        figures |= scoring.f1s(ours, clips, options.yolox)
    figures["95% within, s"] = np.percentile([record["delay_s"] for record in ours.records], 95)
    figures["shed or unknown"] = ours.shed + sum(record["unknown"] for record in ours.records)
    if options.profile:
        for path, count in Counter(clip.path for clip in clips).items():
            for stage, ms in stages_ms(path, options.seconds).items():
                figures[stage] = figures.get(stage, 0) + ms * count / len(clips)
    return figures | dict(ours.cpu_ms)


def detect(name: str, options: argparse.Namespace, folder: Path) -> Figures:
    """The script does the same work in each turn of a clip, so it is timed on one."""
    if name == "detect-hour":
        encoded = everyday.encode(options.footage, folder, SENSORS["everyday"])
        turn = everyday.rounds(encoded, folder / "round.mp4", 0, 1).path
    else:
        turn = options.footage / "pets-s2l1" / "video.mp4"
    with av.open(turn) as video:
        turn_s = video.duration / av.time_base
    turns = math.ceil((3600 if name == "detect-hour" else 600) / turn_s)
    ours_s, records = running.detect(stretches.cut(turn, folder / "long.mp4", 0, times=turns))
    script_s = peers.flat_out(options.yolox, turn)[0] * turns * turn_s / 1000
    figures = {"s": ours_s, "script's s": script_s, "ratio": script_s / ours_s}
    if name == "detect-hour":
        runs = [(seen, len([*run])) for seen, run in groupby(bool(r["people"]) for r in records)]
        gaps = sum(not seen and length >= ABSENT_FRAMES for seen, length in runs[:-1])
        figures |= {"visits": gaps, "of": turns}
    return figures


def show(label: str, figures: Figures) -> None:
    print(
        f"{label}:", ", ".join(f"{name} {value:.3g}" for name, value in figures.items()), flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=lambda text: Path(text).absolute())
    parser.add_argument("yolox", type=Path)
    parser.add_argument("sites", nargs="*", default=SITES, help=", ".join(SITES))
    parser.add_argument("--cameras", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=34, help="three visits, on 12 cameras")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--clips", type=Path, help="a folder in which to keep the encoded clips")
    parser.add_argument("--profile", action="store_true", help="also time each stage, without Ray")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary:
        folder = (options.clips or Path(temporary)).absolute()
        for name in options.sites:
            runs = []
            for number in range(options.runs):
                runs.append((detect if name.startswith("detect") else live)(name, options, folder))
                show(f"  {name}, run {number + 1}", runs[-1])
            show(name, {key: median(run.get(key, 0) for run in runs) for key in runs[0]})


if __name__ == "__main__":
    main()
