"""What the peers cost: the plain script, and a loop that only decodes."""

import math
import multiprocessing
import time
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from statistics import fmean

import av

from benchmarks.plain_script import PlainScript
from benchmarks.speed.stretches import Stretch
from passerby import Detections

FPS = 5
LIVE_S, WARM_UP_S = 6, 1
MAX_PROCESSES = 6  # More would not fit on two cores.


def frame_rate(path: Path) -> float:
    with av.open(path) as video:
        return float(video.streams.video[0].average_rate)


def flat_out(yolox: Path, path: Path, seconds: float = math.inf) -> tuple[float, dict]:
    """Returns the script's milliseconds for each second of video, and its detections by frame."""
    script, rate = PlainScript(yolox), frame_rate(path)
    started_s = time.process_time()
    found = list(takewhile(lambda each: each[0] < seconds * rate, script.watch(path, FPS)))
    cpu_ms = (time.process_time() - started_s) * 1000 / ((found[-1][0] + 1) / rate)
    return cpu_ms, {frame: Detections.of(boxes, scores) for frame, boxes, scores in found}


@cache
def found_by_script(yolox: Path, path: Path, seconds: float) -> dict:
    return flat_out(yolox, path, seconds)[1]


def live_ms(yolox: Path | None, clips: list[Stretch]) -> float:
    """Returns the milliseconds for each camera-second, with a process for each camera.

    With no model, each only decodes.
    """
    clips = clips[:: math.ceil(len(clips) / MAX_PROCESSES)]
    with multiprocessing.get_context("spawn").Pool(len(clips)) as pool:
        return fmean(pool.starmap(_one_live_ms, [(yolox, clip.path) for clip in clips], 1))


def _one_live_ms(yolox: Path | None, path: Path) -> float:
    frames = (
        (n for n, *_ in PlainScript(yolox).watch(path, FPS, live=True)) if yolox else _decode(path)
    )
    time.sleep(2)  # while the others load
    rate = frame_rate(path)
    first = next(n for n in frames if n >= WARM_UP_S * rate)
    before_s = time.process_time()
    last = next(n for n in frames if n >= first + LIVE_S * rate)
    return 1000 * (time.process_time() - before_s) / ((last - first) / rate)


def _decode(path: Path) -> Iterator[int]:
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        started_s = time.monotonic()
        for index, frame in enumerate(container.decode(stream)):
            time.sleep(max(0, started_s + frame.time - time.monotonic()))
            yield index
