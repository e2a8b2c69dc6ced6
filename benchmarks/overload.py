"""Gives a site several times the work that it has room for, and reports who got what.

    python -m benchmarks.overload [--video VIDEO.mp4] [--model hog] [--cameras 10]

By default, one replica of a net that is held back to a set speed watches the simulated plaza. The
last camera has twice the others' priority.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.cluster import slow_expert
from benchmarks.cluster.sampling import arrival_s, footprint, machine_load, write_scene
from passerby.pipeline.in_process import find_people
from tests.actors.sites import RunningSite, until

SETTLE_S = 180  # memory rises until the rings of packets are full and the first clips have passed
LATENCY_S = 1.0
TITLES = ("", "CameraActor", "FusionActor", "DetectorActor", "HubActor")


def follow(site: RunningSite, seconds: float) -> tuple[list[dict], list[float], list[list[float]]]:
    """The records as they are written, how old each then is, and the site's memory."""
    records, delays_s, megabytes, text = [], [], [], ""
    groups, started_s = [site.processes(title) for title in TITLES], time.time()
    with site.out.open() as file:
        file.seek(site.out.read_bytes().rindex(b"\n") + 1)
        while time.time() < started_s + seconds:
            *lines, text = (text + file.read()).split("\n")
            records += (new := [json.loads(line) for line in lines])
            delays_s += [time.time() - arrival_s(record) for record in new]
            if time.time() > started_s + 5 * len(megabytes):
                megabytes.append([footprint(group).megabytes for group in groups])
            time.sleep(0.02)
    return records, delays_s, megabytes


def slowed(video: Path, detect_fps: float, replicas: float) -> dict:
    """A detector of which one camera, with no frame shed, would keep that many replicas busy."""
    counting = {"model": f"{slow_expert.__name__}:Slow", "options": {"s_per_megapixel": 0}}
    settings = {"detectors": {"net": counting}, "segmentation": {"use": "none"}}
    records = list(find_people(video, detect_fps=detect_fps, **settings))
    megapixels_per_s = slow_expert.Slow.megapixels / (len(records) / detect_fps)
    options = {"s_per_megapixel": replicas / megapixels_per_s}
    return {"model": f"{slow_expert.__file__}:Slow", "options": options}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path)
    parser.add_argument("--model", help="in place of the slowed net")
    parser.add_argument("--times", type=float, default=3, help="the slowed net's capacity")
    parser.add_argument("--cameras", type=int, default=10)
    parser.add_argument("--detect-fps", type=float, default=10)
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        video = given.video or write_scene(Path(scratch) / "plaza.mp4", [(24, True)])
        names = [f"c{number}" for number in range(given.cameras)]
        net = {"model": given.model}
        if not given.model:
            net = slowed(video, given.detect_fps, given.times / given.cameras)
        topology = {
            "data_dir": "data",
            "latency_s": LATENCY_S,
            "camera_defaults": {"loop": True, "detect_fps": given.detect_fps},
            "cameras": {
                name: {"source": str(video.absolute()), "priority": 1 + (name == names[-1])}
                for name in names
            },
            "detectors": {"net": net | {"replicas": 1}},
            "segmentation": {"use": "none"},
        }
        with RunningSite(Path(scratch), json.dumps(topology), echo=False) as site:
            until(lambda: len({record["camera"] for record in site.records()}) == len(names), 300)
            time.sleep(SETTLE_S)
            records, delays_s, megabytes = follow(site, given.seconds)
            status = site.status()
    answered = Counter(record["camera"] for record in records if not record["unknown"])
    rates = [answered[name] / given.seconds for name in names]
    print(machine_load(), *status["problems"], sep="\n")
    print(f"Analysed {sum(rates) / len(names) / given.detect_fps:.0%} of the frames that were due")
    print("Answered records a second:", ", ".join(f"{rate:.2f}" for rate in rates))
    print(f"Fastest over slowest of equal priority: {max(rates[:-1]) / min(rates[:-1]):.2f}")
    on_time = np.mean(np.array(delays_s) <= 1.5 * LATENCY_S)
    print(f"Within 1.5 × latency_s: {on_time:.1%}; 95% within {np.percentile(delays_s, 95):.2f} s")
    print(f"Answered by the detector: {answered.total() / len(records):.1%} of {len(records)}")
    for title, readings in zip(TITLES, zip(*megabytes[::3], strict=True), strict=True):
        print(f"MB every 15 s, {title or 'all'}:", " ".join(f"{each:.0f}" for each in readings))


if __name__ == "__main__":
    main()
