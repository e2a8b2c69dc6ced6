"""Checks that `passerby detect` finds the same people in every awkward variant of a real clip.

    python -m benchmarks.awkward_video FOLDER [--seconds 20]

The folder holds video.mp4 and its MOTChallenge truth, gt.txt. The exit status is 1 if a variant
whose picture is undamaged differs from the clean one by more than 0.05 of F1.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import takewhile
from pathlib import Path

import numpy as np

from passerby.config.cameras import Camera
from passerby.detections import Detections
from passerby.evaluation.accuracy import evaluate
from passerby.evaluation.mot import read_mot
from passerby.video.recording import Recording
from tests.video.clips import VARIANTS, write_variant

TOLERANCE = 0.05
CAMERAS_AT_ONCE = 11


def detect(cameras: dict[str, dict], folder: Path) -> list[dict]:
    topology, out = folder / "topology.yaml", folder / "records.jsonl"
    topology.write_text(json.dumps({"cameras": cameras}))
    command = Path(sys.executable).with_name("passerby")
    subprocess.run([command, "detect", topology, "--out", out], check=True)
    return [json.loads(line) for line in out.read_text().splitlines()]


def people_in(record: dict, size: tuple[int, int]) -> Detections:
    """At the original's size, since some variants have another."""
    scale = np.tile(np.divide(size, (record["width"], record["height"])), 2)
    people = record["people"]
    return Detections.of([p["box"] * scale for p in people], [p["score"] for p in people])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=20)
    arguments = parser.parse_args()
    clip = Recording(Camera(source=str(arguments.folder / "video.mp4"), detect_fps=240))
    images = [f.picture.bgr() for f in takewhile(lambda f: f.pts_s < arguments.seconds, clip)]
    truth, names = read_mot(arguments.folder / "gt.txt"), list(VARIANTS)

    found: dict[str, dict[int, Detections]] = defaultdict(dict)
    for start in range(0, len(names), CAMERAS_AT_ONCE):
        with tempfile.TemporaryDirectory() as scratch:
            cameras = {
                name: {"source": str(write_variant(name, Path(scratch), images, clip.fps))}
                | ({"fps": clip.fps} if name == "images" else {})
                for name in names[start : start + CAMERAS_AT_ONCE]
            }
            for record in detect(cameras, Path(scratch)):
                found[record["camera"]][record["frame"]] = people_in(record, clip.size)

    f1 = {name: evaluate(found[name], truth).f1_at(0) for name in names}
    print(f"{'variant':20} frames     F1  difference")
    for name in names:
        print(f"{name:20} {len(found[name]):6} {f1[name]:6.3f} {f1[name] - f1['clean']:+11.3f}")
    return any(abs(f1[name] - f1["clean"]) > TOLERANCE for name in names if VARIANTS[name].intact)


if __name__ == "__main__":
    sys.exit(main())
