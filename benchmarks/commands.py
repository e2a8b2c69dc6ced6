"""Times the commands on a usual input and on one ten times its size.

    python -m benchmarks.commands [quick files experts reload] [--yolox yolox_nano.onnx]

Times are by the clock, from the command to its end. It exits with 1 if the larger job takes more
than twelve times as long.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.width import film
from passerby import BoxTable, write_mot
from tests.actors.sites import RunningSite, passerby

Row = tuple[str, float, float]
MAX_GROWTH = 12
PLAIN = {"rule": "maximum", "memory_s": 0}


def timed(*arguments: object, status: int = 0) -> float:
    started_s = time.monotonic()
    done = passerby(*arguments)
    if done.returncode != status:
        raise RuntimeError(f"passerby {arguments[0]} gave {done.returncode}: {done.stderr}")
    return time.monotonic() - started_s


def cameras(count: int, source: str = "sim://empty") -> dict:
    return {f"camera{n}": {"source": source} for n in range(count)}


def quick(folder: Path, _: argparse.Namespace) -> Iterator[Row]:
    print(f"--help: {min(timed('--help') for _ in range(3)):.2f} s")
    for command in ("check", "run"):
        times_s = []
        for count in (4, 40):
            path = folder / "mistaken.yaml"
            path.write_text(json.dumps({"cameras": cameras(count), "latency": 2}, indent=1))
            times_s.append(min(timed(command, path, status=2) for _ in range(3)))
        yield f"A mistake in a topology, by `{command}`: 4 and 40 cameras", *times_s


def files(folder: Path, _: argparse.Namespace) -> Iterator[Row]:
    """Two detectors' noisy views of twenty people in each frame."""
    times_s, chance = [], np.random.default_rng(0)
    one, other, truth, fused = (folder / f"{name}.txt" for name in ("a", "b", "gt", "fused"))
    for boxes in (100_000, 1_000_000):
        count = boxes // 2
        frames = np.arange(count) // 20
        true = chance.uniform((0, 0, 30, 80), (1800, 900, 60, 160), (count, 4))
        write_mot(truth, BoxTable.of(frames, true, np.ones(count)))
        for path in (one, other):
            seen = true + chance.normal(0, 3, true.shape)
            write_mot(path, BoxTable.of(frames, seen, chance.random(count)))
        fusing_s = timed("fuse", one, other, "--out", fused)
        times_s.append((fusing_s, timed("evaluate", fused, "--truth", truth)))
    for command, pair in zip(("fuse", "evaluate"), zip(*times_s, strict=True), strict=True):
        yield f"`{command}`: 100,000 and a million boxes", *pair


def experts(folder: Path, options: argparse.Namespace) -> Iterator[Row]:
    clips = [film(folder / f"{people}.mp4", 720, people, "libx264", 6) for people in (5, 50)]
    for model in ("builtin", "parts", "silhouette", "hog", *filter(None, [options.yolox])):
        times_s = [timed("detect", c, "--model", model, "--out", folder / "out") for c in clips]
        yield f"`detect --model {Path(model).stem}`: 6 s of 5 and of 50 people", *times_s


def reload(folder: Path, _: argparse.Namespace) -> Iterator[Row]:
    """From saving the file until every camera's records follow it. No actor may restart."""
    clip, times_s = film(folder / "walk.mp4", 360, 1, "libx264", 6), []
    for count in (4, 40):
        (home := folder / str(count)).mkdir()
        site = {"camera_defaults": {"loop": True}, "cameras": cameras(count, str(clip))}
        site["segmentation"] = {"use": "none"}
        with RunningSite(home, json.dumps(site), echo=False) as running:
            running.await_live(timeout_s=600)
            actors = set(running.processes("Actor"))
            with running.out.open() as lines:
                rest, waiting = lines.read().rpartition("\n")[2], set(site["cameras"])
                running.edit(json.dumps(site | {"fusion": PLAIN}))
                started_s = time.monotonic()
                while waiting:
                    time.sleep(0.05)
                    *whole, rest = (rest + lines.read()).split("\n")
                    waiting -= {r["camera"] for r in map(json.loads, whole) if _follows(r)}
            times_s.append(time.monotonic() - started_s)
            if not actors <= set(running.processes("Actor")):
                raise RuntimeError("an actor was restarted")
    yield "An edit, until every camera's records follow it: 4 and 40 cameras", *times_s


def _follows(record: dict) -> bool:
    """Under `PLAIN`, a score is the highest vote."""
    people = record["people"]
    return bool(people) and all(abs(p["score"] - max(p["votes"].values())) < 6e-4 for p in people)


def main() -> None:
    jobs = {job.__name__: job for job in (quick, files, experts, reload)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--yolox")
    options, growth = parser.parse_args(), [0.0]
    for name in options.jobs:
        with TemporaryDirectory() as folder:
            for label, small_s, large_s in jobs[name](Path(folder), options):
                print(f"| {label} | {small_s:.2f} | {large_s:.2f} |", flush=True)
                growth.append(large_s / small_s)
    sys.exit(max(growth) > MAX_GROWTH)


if __name__ == "__main__":
    main()
