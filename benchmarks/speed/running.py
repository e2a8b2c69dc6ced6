"""Runs Passerby on clips, live or by `detect`, and takes the CPU of its whole process tree."""

import json
import re
import subprocess
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.speed.stretches import Stretch
from tests.actors.sites import PASSERBY, RunningSite, read_records

WARM_UP_S = 10


@dataclass
class Measured:
    cpu_ms: Counter
    """For each camera-second, by kind of process."""
    records: list[dict]
    """Each has `delay_s`, from its frame's arrival until it could be read."""
    visits: list[dict]
    shed: int


def live(clips: list[Stretch], seconds: float) -> Measured:
    cameras = {str(n): {"source": str(clip.path), "loop": True} for n, clip in enumerate(clips)}
    topology = json.dumps({"cameras": cameras, "data_dir": "data"})
    with TemporaryDirectory() as folder, RunningSite(Path(folder), topology, echo=False) as site:
        site.await_live(timeout_s=600)
        time.sleep(WARM_UP_S)
        shed, before, from_s, records = _shed(site), _cpu_by_role(site), time.monotonic(), []
        with site.out.open() as lines:
            rest = lines.read().rpartition("\n")[2]  # A reader can overtake a write.
            while time.monotonic() - from_s < seconds:
                time.sleep(0.02)
                *whole, rest = (rest + lines.read()).split("\n")
                for record in map(json.loads, whole):
                    arrived_s = datetime.fromisoformat(record["time"]).timestamp()
                    records.append(record | {"delay_s": time.time() - arrived_s})
        used, camera_s = _cpu_by_role(site) - before, (time.monotonic() - from_s) * len(clips)
        shed = _shed(site) - shed
        visits = site.get("/api/events?kind=visit&limit=1000")["events"]
    cpu_ms = Counter({role: 1000 * cpu_s / camera_s for role, cpu_s in used.items()})
    return Measured(cpu_ms, records, visits, shed)


def detect(path: Path) -> tuple[float, list[dict]]:
    """Returns the seconds of CPU, start-up included, and the records."""
    used: dict[int, float] = {}  # Ray's workers are nobody's children when they end.
    with TemporaryDirectory() as folder:
        command = psutil.Popen(
            [PASSERBY, "detect", path, "--out", out := Path(folder, "out.jsonl")]
        )
        while command.poll() is None:
            for process in [command, *command.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    used[process.pid] = sum(process.cpu_times()[:2])
            time.sleep(0.1)
        if command.returncode:
            raise subprocess.CalledProcessError(command.returncode, "passerby detect")
        return sum(used.values()), read_records(out)


def _shed(site: RunningSite) -> int:
    return sum(camera["shed"] for camera in site.status()["cameras"].values())


def _cpu_by_role(site: RunningSite) -> Counter:
    used: Counter = Counter()
    for process in [psutil.Process(site.process.pid), *site.processes()]:
        actor = re.match(r"ray::(\w+)Actor", " ".join(process.cmdline()))
        used[actor[1].lower() if actor else "Ray's services"] += sum(process.cpu_times()[:4])
    return used
