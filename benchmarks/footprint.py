"""What a camera costs before it sees anyone: the time to start, and memory.

    python -m benchmarks.footprint FOOTAGE [--cameras 40] [--busy 0.33] [--large-cameras 6]

Run it on an otherwise idle machine. Memory is the PSS of the cameras' two actors.
"""

import argparse
import json
import random
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.speed import stretches
from tests.actors.sites import RunningSite

POLL_S, GIVE_UP_S, SETTLE_S = 0.25, 40, 3
LARGE_BIT_RATE = 2_400_000
LARGE_CLIP_S = 4
RING_S = 60
"""A camera keeps this much video, so it grows until it has run this long."""
WATCH_LARGE_S = 15


def site_of(paths: list[Path], folder: Path) -> RunningSite:
    folder.mkdir()
    cameras = {str(n): {"source": str(path), "loop": True} for n, path in enumerate(paths)}
    return RunningSite(folder, json.dumps({"cameras": cameras, "data_dir": "data"}), echo=False)


def memory_mb(processes: list[psutil.Process]) -> float:
    return sum(process.memory_full_info().pss for process in processes) / 1e6


def print_memory(site: RunningSite, cameras: int) -> float:
    """Prints what the actors of one camera hold, and returns their sum in MB."""
    camera, fusion = (
        memory_mb(site.processes(f"{k}Actor")) / cameras for k in ("Camera", "Fusion")
    )
    print(f"   {camera + fusion:.0f} MB for each: camera actor {camera:.0f}, fusion {fusion:.0f}")
    print(f"   {memory_mb(site.processes()):.0f} MB in all", flush=True)
    return camera + fusion


def live_cameras(site: RunningSite) -> set[str]:
    return {name for name, each in site.status()["cameras"].items() if each["state"] == "live"}


def many_cameras(footage: Path, folder: Path, cameras: int, busy_share: float) -> None:
    """A site that fills its cores may be late with some camera at any moment. So this times both
    until each camera has been live, and until all are at once."""
    busy = round(cameras * busy_share)
    clips = stretches.busy(footage, folder, busy) + stretches.quiet(footage, folder, cameras - busy)
    random.Random(0).shuffle(clips)
    print(f"{cameras} cameras, {busy} of them busy")
    started_s, seen, live = time.monotonic(), set(), set()
    with site_of([clip.path for clip in clips], folder / "many") as site:
        while len(live) < cameras and time.monotonic() - started_s < GIVE_UP_S:
            time.sleep(POLL_S)
            live = live_cameras(site)
            if len(seen) < cameras == len(seen := seen | live):
                print(f"   each has been live after {time.monotonic() - started_s:.1f} s")
        print(f"   {len(live)} are live at once after {time.monotonic() - started_s:.1f} s")
        time.sleep(SETTLE_S)
        print_memory(site, len(site.processes("CameraActor")))


def large_clip(footage: Path, target: Path) -> Path:
    """Enlarges a busy clip to 1080p at 15 frames a second, with a keyframe every 2 s."""
    source = footage / "pets-s2l1" / "video.mp4"
    reading = ["ffmpeg", "-v", "error", "-t", str(LARGE_CLIP_S), "-i", source]
    coding = f"-vf scale=1920:1080,fps=15 -c:v libx264 -preset veryfast -g 30 -b:v {LARGE_BIT_RATE}"
    subprocess.run([*reading, *coding.split(), "-bf", "0", target], check=True)
    return stretches.cut(target, target.with_stem("repeated"), 0, times=2 * RING_S // LARGE_CLIP_S)


def large_site(footage: Path, folder: Path, cameras: int, watch_s: float) -> None:
    clip = large_clip(footage, folder / "large.mp4")
    with site_of([clip] * cameras, folder / "large") as site:
        site.await_live()
        time.sleep(watch_s)
        print(f"{cameras} busy 1080p cameras, after {watch_s:.0f} s")
        each_mb = print_memory(site, cameras)
    if watch_s < RING_S:
        to_come_mb = (RING_S - watch_s) * LARGE_BIT_RATE / 8e6
        print(f"   {each_mb + to_come_mb:.0f} MB for each, reckoned with a full buffer of video")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=lambda text: Path(text).absolute())
    parser.add_argument("--cameras", type=int, default=40)
    parser.add_argument("--busy", type=float, default=1 / 3, help="their share that is busy")
    parser.add_argument("--large-cameras", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=WATCH_LARGE_S)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        if options.cameras:
            many_cameras(options.footage, Path(folder), options.cameras, options.busy)
        if options.large_cameras:
            large_site(options.footage, Path(folder), options.large_cameras, options.seconds)


if __name__ == "__main__":
    main()
