"""CPU for each camera-second: Passerby's whole process tree, live, against the plain script.

    python -m benchmarks.speed FOOTAGE yolox_nano.onnx [mixed busy quiet detect] [--cameras 12]

Run it on an otherwise idle machine. docs/benchmarks.md has the method and the figures.
"""

import argparse
import json
import math
import multiprocessing
import re
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import psutil

from benchmarks import stretches
from benchmarks.breakdown import stages_ms
from benchmarks.plain_script import PlainScript
from benchmarks.stretches import Stretch
from passerby import Detections, evaluate, read_mot
from tests.actors.sites import PASSERBY, RunningSite

BUSY_SHARE = {"mixed": 1 / 3, "busy": 1, "quiet": 0}
WARM_UP_S = 8
FPS = 5
MAX_SCRIPTS = 12  # more would not fit on two cores


@dataclass
class Measured:
    cpu_ms: Counter
    """For each camera-second, by kind of process."""
    memory_mb: float
    delays_s: list[float]
    records: list[dict]
    shed: int
    first_boxes_s: float


def cpu_by_role(site: RunningSite) -> Counter:
    used: Counter = Counter()
    for process in [psutil.Process(site.process.pid), *site.processes()]:
        actor = re.match(r"ray::(\w+)Actor", " ".join(process.cmdline()))
        used[actor[1].lower() if actor else "Ray's services"] += sum(process.cpu_times()[:4])
    return used


def watch(clips: list[Stretch], folder: Path, seconds: float) -> Measured:
    cameras = {str(n): {"source": str(clip.path), "loop": True} for n, clip in enumerate(clips)}
    started_s = time.time()
    topology = json.dumps({"cameras": cameras, "data_dir": "data"})
    with RunningSite(folder, topology, echo=False) as site:
        site.await_live(timeout_s=600)
        first_s = min(_time_of(record) for record in site.records()) - started_s
        time.sleep(WARM_UP_S)
        shed = sum(camera["shed"] for camera in site.status()["cameras"].values())
        before, from_s, records, delays_s = cpu_by_role(site), time.monotonic(), [], []
        with site.out.open() as lines:
            rest = lines.read().rpartition("\n")[2]  # a reader can overtake a write
            while time.monotonic() - from_s < seconds:
                time.sleep(0.05)
                *whole, rest = (rest + lines.read()).split("\n")
                fresh = [json.loads(line) for line in whole]
                delays_s += [time.time() - _time_of(record) for record in fresh]
                records += fresh
        used, camera_s = cpu_by_role(site) - before, (time.monotonic() - from_s) * len(clips)
        shed = sum(camera["shed"] for camera in site.status()["cameras"].values()) - shed
        memory = sum(process.memory_full_info().pss for process in site.processes())
    cpu_ms = Counter({role: 1000 * cpu_s / camera_s for role, cpu_s in used.items()})
    return Measured(cpu_ms, memory / 1e6, delays_s, records, shed, first_s)


def _time_of(record: dict) -> float:
    return datetime.fromisoformat(record["time"]).timestamp()


def script_on(script: PlainScript, path: Path, seconds: float) -> tuple[float, dict]:
    """Its milliseconds for each second of video, and its detections by frame.

    It runs flat out, with warm caches, which no camera allows.
    """
    with av.open(path) as video:
        rate = float(video.streams.video[0].average_rate)
    started_s = time.process_time()
    found = list(takewhile(lambda each: each[0] < seconds * rate, script.watch(path, FPS)))
    cpu_ms = (time.process_time() - started_s) * 1000 / ((found[-1][0] + 1) / rate)
    return cpu_ms, {frame: Detections.of(boxes, scores) for frame, boxes, scores in found}


def _live_ms(yolox: Path, path: Path, seconds: float) -> float:
    frames = PlainScript(yolox).watch(path, FPS, live=True)
    time.sleep(3)  # while the others load
    for _ in islice(frames, 2 * FPS):
        pass
    before_s, from_s = time.process_time(), time.monotonic()
    for _ in islice(frames, round(seconds * FPS)):
        pass
    return 1000 * (time.process_time() - before_s) / (time.monotonic() - from_s)


def script_live(yolox: Path, clips: list[Stretch]) -> float:
    """Its milliseconds for each camera-second, with a process for each camera at its own pace."""
    clips = clips[:: math.ceil(len(clips) / MAX_SCRIPTS)]
    with multiprocessing.get_context("spawn").Pool(len(clips)) as pool:
        return float(np.mean(pool.starmap(_live_ms, [(yolox, c.path, 12) for c in clips], 1)))


def compare(name: str, options: argparse.Namespace, script: PlainScript, folder: Path) -> None:
    busy = round(options.cameras * BUSY_SHARE[name])
    clips = stretches.busy(options.footage, folder, busy)
    clips += stretches.quiet(options.footage, folder, options.cameras - busy)
    ours = watch(clips, folder, options.seconds)
    costs, our_f1, their_f1 = {}, [], []
    for n, clip in enumerate(clips):
        own = [record for record in ours.records if record["camera"] == str(n)]
        own = list(
            takewhile(lambda r, own=own: r["frame"] >= own[0]["frame"], own)
        )  # no second turn
        if clip.truth is None:
            costs[clip.path] = costs.get(clip.path) or script_on(script, clip.path, 60)[0]
            continue
        costs[clip.path], theirs = script_on(script, clip.path, own[-1]["pts_s"] + 1)
        found = {record["frame"]: _detections(record) for record in own}
        due = [frame for frame in theirs if own[0]["frame"] <= frame <= own[-1]["frame"]]
        truth, shift = read_mot(clip.truth), clip.first_frame
        our_f1.append(
            evaluate({f + shift: found.get(f, Detections.of()) for f in due}, truth).f1_at(0)
        )
        their_f1.append(evaluate({f + shift: theirs[f] for f in due}, truth).f1)
    theirs_ms, ours_ms = np.mean([costs[clip.path] for clip in clips]), ours.cpu_ms.total()
    unknown = sum(record["unknown"] for record in ours.records)
    print(f"{name}, {len(clips)} cameras: {ours_ms:.1f} ms for each camera-second")
    for way, ms in (("live", script_live(options.yolox, clips)), ("flat out", theirs_ms)):
        print(f"   the script, {way}: {ms:.1f} ms, {ms / ours_ms:.2f} times as much")
    print("  ", ", ".join(f"{role} {ms:.1f}" for role, ms in ours.cpu_ms.most_common()))
    paths = Counter(clip.path for clip in clips)
    stages: Counter = Counter()
    for path, count in paths.items():
        stages.update({k: ms * count / len(clips) for k, ms in stages_ms(path, 24).items()})
    stages["Ray, the hub and cold caches"] = ours_ms - stages.total()
    print("  ", ", ".join(f"{stage} {ms:.1f}" for stage, ms in stages.items()))
    if our_f1:
        print(f"   F1 {np.mean(our_f1):.3f} by default; the script's best, {np.mean(their_f1):.3f}")
    print(f"   95% of records within {np.percentile(ours.delays_s, 95):.2f} s")
    print(f"   {ours.shed} frames shed, {unknown} unknown; {ours.memory_mb:.0f} MB")
    print(f"   first record after {ours.first_boxes_s:.1f} s", flush=True)


def _detections(record: dict) -> Detections:
    people = record["people"]
    return Detections.of([p["box"] for p in people], [p["score"] for p in people])


def compare_detect(options: argparse.Namespace, script: PlainScript, folder: Path) -> None:
    """Ten minutes of pets-s2l1, start-up included for Passerby and left out for the script."""
    source = options.footage / "pets-s2l1" / "video.mp4"
    with av.open(source) as video:
        length_s = video.duration / av.time_base
    times = math.ceil(600 / length_s)
    path = stretches.cut(source, folder / "long.mp4", 0, times=times)
    used: dict[int, float] = {}  # Ray's workers are nobody's children when they end
    command = psutil.Popen([PASSERBY, "detect", path, "--out", folder / "out.jsonl"])
    while command.poll() is None:
        for process in [command, *command.children(recursive=True)]:
            try:
                used[process.pid] = sum(process.cpu_times()[:2])
            except psutil.NoSuchProcess:
                continue
        time.sleep(0.1)
    if command.returncode:
        raise subprocess.CalledProcessError(command.returncode, "passerby detect")
    theirs_s = script_on(script, path, math.inf)[0] * times * length_s / 1000
    ours_s = sum(used.values())
    print(f"detect: {ours_s:.1f} s of CPU against {theirs_s:.1f}: {theirs_s / ours_s:.2f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=lambda text: Path(text).absolute())
    parser.add_argument("yolox", type=Path)
    parser.add_argument("sites", nargs="*", default=[*BUSY_SHARE, "detect"])
    parser.add_argument("--cameras", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=36)
    options = parser.parse_args()
    script = PlainScript(options.yolox)
    for name in options.sites:
        with TemporaryDirectory() as folder:
            if name == "detect":
                compare_detect(options, script, Path(folder))
            else:
                compare(name, options, script, Path(folder))


if __name__ == "__main__":
    main()
