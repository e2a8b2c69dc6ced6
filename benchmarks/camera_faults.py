"""Times how a camera's state follows its RTSP server, and what a live camera costs.

    python -m benchmarks.camera_faults VIDEO.mp4

Needs mediamtx on the PATH. Every limit is the product's own, so a run takes about three minutes.
"""

import argparse
import multiprocessing
import shutil
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import av
import cv2

from passerby.config.cameras import Camera
from passerby.video.live import LiveCamera
from tests.video.servers import RtspServer

TAKE_EVERY_S = 0.6
"""As the camera actor does."""
OUTAGE_S = 12
"""Long enough for the back-off to reach its longest wait."""
SLOW_START_S = 40
COST_S = 20


class Site:
    def __init__(self, **cameras: Camera) -> None:
        self.cameras = {name: LiveCamera(camera, name) for name, camera in cameras.items()}
        self.pts_s: dict[str, list[float]] = {name: [] for name in cameras}
        for camera in self.cameras.values():
            camera.start()

    def wait(self, limit_s: float, names: str = "", live: bool = True) -> dict[str, float]:
        """Takes frames until the named cameras are live, or are not. Returns when each was."""
        started_s, seen = time.monotonic(), {}
        while time.monotonic() - started_s < limit_s and (
            not names or len(seen) < len(names.split())
        ):
            time.sleep(0.1 if names else TAKE_EVERY_S)
            for name, camera in self.cameras.items():
                self.pts_s[name] += [frame.pts_s for frame in camera.take()]
                if name in names.split() and (camera.health.state == "live") == live:
                    seen.setdefault(name, round(time.monotonic() - started_s, 1))
        return seen

    def close(self) -> None:
        for camera in self.cameras.values():
            camera.close()


def faults(steady: RtspServer, doomed: RtspServer, video: Path) -> None:
    publisher = doomed.publish("main", video)
    slow = steady.publish("slow", video, paused=True)
    site = Site(
        tcp=Camera(source=publisher.url),
        udp=Camera(source=publisher.url, transport="udp"),
        other=Camera(source=steady.publish("other", video).url),
        slow=Camera(source=slow.url),
    )
    started_s = time.monotonic()
    print("first picture, s:", site.wait(30, "tcp udp other"))
    for _ in range(3):
        doomed.kill()
        print("server killed; not live after, s:", site.wait(30, "tcp udp", live=False))
        site.wait(OUTAGE_S)
        doomed.start()
        print("server back; live after, s:", site.wait(30, "tcp udp"))
    publisher.paused = True
    print("stream silent; not live after, s:", site.wait(30, "tcp udp", live=False))
    site.wait(max(OUTAGE_S, started_s + SLOW_START_S - time.monotonic()))
    publisher.paused = slow.paused = False
    waited_s = time.monotonic() - started_s
    print("streams resume; live after, s:", site.wait(30, "tcp udp slow"))
    site.close()
    other, gaps_s = site.cameras["other"], [b - a for a, b in pairwise(site.pts_s["other"])]
    print(
        f"slow: silent for its first {waited_s:.0f} s, {site.cameras['slow'].reconnects} reconnects"
    )
    print(f"other: {len(gaps_s)} frames, {other.shed} shed, longest gap {max(gaps_s):.2f} s")


def cost(url: str) -> None:
    """Against a loop that decodes each packet as it comes, and does nothing else."""
    site = Site(camera=Camera(source=url))
    site.wait(30, "camera")
    started_s = time.process_time()
    site.wait(COST_S)
    ours_s = time.process_time() - started_s
    site.close()
    with av.open(url, options={"rtsp_transport": "tcp"}, timeout=10) as container:
        container.streams.video[0].thread_count = 1
        frames = container.decode(video=0)
        first_s = next(frame.time for frame in frames if frame.time)
        started_s = time.process_time()
        next(frame for frame in frames if frame.time > first_s + COST_S)
        plain_s = time.process_time() - started_s
    ours, plain = (1000 * spent_s / COST_S for spent_s in (ours_s, plain_s))
    print(f"CPU, ms per camera-second: {ours:.1f}; a plain PyAV loop: {plain:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    video = parser.parse_args().video
    program = shutil.which("mediamtx") or parser.error("mediamtx is not on the PATH")
    cv2.setNumThreads(1)
    with (
        tempfile.TemporaryDirectory() as first,
        tempfile.TemporaryDirectory() as second,
        RtspServer(program, Path(first)) as steady,
        RtspServer(program, Path(second)) as doomed,
    ):
        faults(steady, doomed, video)
        # A process of its own, so that the publishers' CPU is not counted.
        process = multiprocessing.get_context("spawn").Process(
            target=cost, args=[steady.url("other")]
        )
        process.start()
        process.join()


if __name__ == "__main__":
    main()
