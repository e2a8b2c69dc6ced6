"""What the benchmarks of a running site share: clips, and readings of its processes."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import psutil

from passerby.detections import Image
from passerby.simulation.scenes import SCENES
from tests.video import clips

SIZE = 512, 288


def write_scene(path: Path, spans: list[tuple[float, bool]], fps: int = 10) -> Path:
    """The simulated plaza, for spans of so many seconds, each with or without its people."""
    scene = SCENES["plaza"]
    background, noise = scene.place(), np.random.default_rng(0)
    grain = [noise.integers(0, 3, (*SIZE[::-1], 3), np.uint8) for _ in range(7)]

    def filmed(image: Image, number: int) -> Image:
        return cv2.add(cv2.resize(image, SIZE), grain[number % len(grain)])

    empty = [filmed(background, number) for number in range(len(grain))]
    peopled = [people for seconds, people in spans for _ in range(round(seconds * fps))]
    images = [
        filmed(scene.draw(background, n / fps), n) if people else empty[n % len(empty)]
        for n, people in enumerate(peopled)
    ]
    return Path(clips.write(path, images, fps))


class Footprint(NamedTuple):
    megabytes: float
    """Private to each process, so that it does not depend on what else shares their libraries."""
    threads: int
    files: int


def footprint(processes: list[psutil.Process]) -> Footprint:
    readings = []
    for process in processes:
        with suppress(psutil.Error):
            rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text().split()
            kilobytes = int(rollup[rollup.index("Anonymous:") + 1])
            readings.append((kilobytes / 1000, process.num_threads(), process.num_fds()))
    return Footprint(*map(sum, zip(*readings, strict=True)))


def cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def arrival_s(record: dict[str, str]) -> float:
    return datetime.fromisoformat(record["time"]).timestamp()


def machine_load() -> str:
    return f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
