"""Runs eight RTSP cameras, and kills a random actor or stream every 20 seconds.

    python -m benchmarks.soak [--minutes 30]

Needs mediamtx on the PATH. It ends the site with SIGTERM, and times that too.
"""

import argparse
import random
import shutil
import signal
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from benchmarks.cluster.sampling import footprint, machine_load, write_scene
from tests.actors.sites import RunningSite, is_running, ray_folder
from tests.video.servers import Publisher, RtspServer

CAMERAS, BUSY = 8, 1
KILL_EVERY_S = 20
STREAM_AWAY_S = 5
VICTIMS = ("Camera", "Fusion", "Detector", "Segmentation", "Hub", "Supervisor", "stream")
WARM_SHARE = 0.2
GROWTH = 1.05
COLUMNS = ("MB", "MB of Ray and the command", "threads", "open files", "kB in Ray's folder")


def read(site: RunningSite) -> tuple[float, ...]:
    processes = [psutil.Process(site.process.pid), *site.processes()]
    actors = site.processes("ray::")
    whole = footprint(processes)
    lasting = footprint([process for process in processes if process not in actors])
    stored = 0
    for path in ray_folder(site.process.pid).rglob("*"):
        with suppress(OSError):
            stored += path.stat().st_size if path.is_file() else 0
    return whole.megabytes, lasting.megabytes, whole.threads, whole.files, stored / 1000


def all_live(site: RunningSite) -> bool:
    states = [camera["state"] for camera in site.status()["cameras"].values()]
    return states == ["live"] * CAMERAS


def soak(site: RunningSite, streams: dict[str, tuple[Publisher, Path]], minutes: float) -> bool:
    chance, readings = random.Random(0), []
    kills, healed = Counter[str](), Counter[str]()
    for number in range(round(minutes * 60 / KILL_EVERY_S)):
        due_s, victim = time.monotonic() + KILL_EVERY_S, chance.choice(VICTIMS)
        if victim == "stream":
            name = chance.choice(list(streams))
            publisher, clip = streams[name]
            publisher.stop()
            time.sleep(STREAM_AWAY_S)
            streams[name] = Publisher(publisher.url, clip), clip
        elif running := site.processes(f"{victim}Actor"):
            chance.choice(running).kill()
        time.sleep(max(0, due_s - time.monotonic()))
        kills[victim] += 1
        healed[victim] += (live := all_live(site))
        readings.append(read(site))
        figures = " ".join(f"{figure:8.0f}" for figure in readings[-1])
        print(f"{number:3} {victim:13} live={live!s:5} {figures}  {machine_load()}", flush=True)
    site.await_live()
    print("Every camera is live. Kills after which all were within 20 s:")
    print(", ".join(f"{victim} {healed[victim]}/{count}" for victim, count in kills.items()))
    warm = readings[round(len(readings) * WARM_SHARE) :]
    quarter, flat = max(len(warm) // 4, 1), True
    for title, column in zip(COLUMNS, zip(*warm, strict=True), strict=True):
        first, last = median(column[:quarter]), median(column[-quarter:])
        flat &= last <= GROWTH * first
        print(
            f"{title}: {first:.0f} after warm-up, {last:.0f} at the end ({last / first - 1:+.1%})"
        )
    return flat


def reused_tracks(site: RunningSite) -> int:
    """How often a camera's new actors showed an id that was not above all of its earlier ones."""
    floor, highest, last_s, reused = Counter[str](), Counter[str](), defaultdict(float), 0
    for record in site.records():
        name, tracks = record["camera"], [person["track"] for person in record["people"]]
        if record["pts_s"] < last_s[name]:
            floor[name] = highest[name]
        reused += sum(track <= floor[name] for track in tracks)
        highest[name], last_s[name] = max([highest[name], *tracks]), record["pts_s"]
    return reused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        busy = write_scene(folder / "busy.mp4", [(24, True)])
        quiet = write_scene(folder / "quiet.mp4", [(24, False)])
        with RtspServer(shutil.which("mediamtx") or "mediamtx", folder) as server:
            clips = {f"c{n}": busy if n < BUSY else quiet for n in range(CAMERAS)}
            streams = {name: (server.publish(name, clip), clip) for name, clip in clips.items()}
            cameras = "".join(f"  {name}: {server.url(name)}\n" for name in streams)
            with RunningSite(folder, f"data_dir: data\ncameras:\n{cameras}", echo=False) as site:
                site.await_live(600)
                flat = soak(site, streams, minutes)
                processes, stopped_s = site.processes(), time.monotonic()
                site.process.send_signal(signal.SIGTERM)
                status = site.process.wait()
                left = sum(map(is_running, processes))
                print(
                    f"SIGTERM: ended in {time.monotonic() - stopped_s:.1f} s, {left} processes left"
                )
                reused, tracebacks = reused_tracks(site), site.log.read_text().count("Traceback")
                print(
                    f"{len(site.records())} records, {reused} ids reused, {tracebacks} tracebacks"
                )
                if tracebacks:
                    print(site.log.read_text())
            for publisher, _ in streams.values():
                publisher.stop()
    raise SystemExit(not flat or bool(status or left or reused or tracebacks))


if __name__ == "__main__":
    main()
