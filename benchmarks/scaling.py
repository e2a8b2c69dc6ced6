"""A crowd comes and goes before a site on Ray's AutoscalingCluster. Plots what the pool does.

    sudo python -m benchmarks.scaling [--plot docs/images/scaling.png]

AutoscalingCluster ends every Ray process that it can see, so this runs in namespaces of its own.
"""

import argparse
import json
import os
import time
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from actors.runtime import isolation
from benchmarks.cluster import namespaces, slow_expert
from benchmarks.cluster.sampling import arrival_s, machine_load, write_scene
from tests.actors.sites import RunningSite, until

QUIET_S, CROWD_S, AFTER_S = 40, 60, 90
CROWDED = 6
FPS = 10
S_PER_MEGAPIXEL = 1.2


class Sample(NamedTuple):
    time_s: float
    load: float
    wanted: int
    replicas: int
    nodes: int
    latency_s: float
    fps: float
    shed: int


def sample(site: RunningSite) -> Sample:
    status = site.status()
    pool, cameras = status["pools"]["net"], status["cameras"].values()
    return Sample(
        time.time(),
        *(pool[key] for key in ("load", "wanted", "replicas")),
        len(status["nodes"]),
        max(camera["latency_s"] or 0 for camera in cameras),
        min(camera["fps"] for camera in cameras),
        sum(camera["shed"] for camera in cameras),
    )


def watch(folder: Path) -> tuple[list[Sample], list[dict]]:
    """One camera is busy throughout, so that there are looks in flight as the pool shrinks."""
    spans = [(QUIET_S, False), (CROWD_S, True), (AFTER_S + 30, False)]
    step, steady = write_scene(folder / "step.mp4", spans, FPS), folder / "steady.mp4"
    cameras = {f"c{number}": str(step) for number in range(CROWDED)}
    cameras["steady"] = {"source": str(write_scene(steady, [(24, True)], FPS)), "loop": True}
    net = {"model": f"{slow_expert.__file__}:Slow", "options": {"s_per_megapixel": S_PER_MEGAPIXEL}}
    topology = {"cameras": cameras, "detectors": {"net": net}, "segmentation": {"use": "none"}}
    topology["camera_defaults"] = {"detect_fps": FPS}
    with RunningSite(folder, json.dumps(topology), "--address", "auto", echo=False) as site:
        until(lambda: len({record["camera"] for record in site.records()}) == len(cameras), 300)
        samples, until_s = [], arrival_s(site.records()[0]) + QUIET_S + CROWD_S + AFTER_S
        while time.time() < until_s:
            samples.append(sample(site))
            time.sleep(0.5)
        return samples, site.records()


def report(samples: list[Sample], records: list[dict]) -> float:
    """Gives the time at which the first of the crowd was in view."""
    crowd = [r for r in records if r["camera"] != "steady" and r["pts_s"] >= QUIET_S]
    step_s = min(map(arrival_s, crowd))
    for before, after in pairwise(samples):
        if before[2:5] != after[2:5]:
            counts = f"{after.wanted} wanted, {after.replicas} replicas, {after.nodes} nodes"
            print(f"{after.time_s - step_s:+6.1f} s: {counts}")
    # From just before the pool first shrinks.
    shrinks = [n for n, (a, b) in enumerate(pairwise(samples)) if b.replicas < a.replicas]
    if not shrinks:
        print(f"The pool did not shrink ({machine_load()})")
        return step_s
    down = shrinks[0] - 4
    later = [r for r in records if samples[down].time_s < arrival_s(r) < samples[-1].time_s]
    frames = [record["pts_s"] for record in later if record["camera"] == "steady"]
    due = round((frames[-1] - frames[0]) * FPS) + 1
    print(f"On the way down: {samples[-1].shed - samples[down].shed} frames shed, ", end="")
    print(f"{sum(bool(record['missing']) for record in later)} records with an answer missing, ")
    print(f"{len(frames)} of {due} records from the steady camera ({machine_load()})")
    return step_s


def plot(samples: list[Sample], step_s: float, path: Path) -> None:
    from matplotlib.figure import Figure

    columns = dict(zip(Sample._fields, zip(*samples, strict=True), strict=True))
    times = [time_s - step_s for time_s in columns["time_s"]]
    panels = {
        "replicas": {"load": "load", "wanted": "wanted", "replicas": "serving"},
        "nodes": {"nodes": None},
        "slowest camera,\nframes a second": {"fps": None},
        "worst latency, s": {"latency_s": None},
    }
    figure = Figure((8, 6), layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, height_ratios=(2.2, 1, 1, 1))
    for axis, (title, lines) in zip(axes, panels.items(), strict=True):
        for key, label in lines.items():
            style = ":" if key == "wanted" else "-"
            axis.plot(times, columns[key], style, label=label, drawstyle="steps-post")
        axis.axvspan(0, CROWD_S, color="0.93", zorder=0)
        axis.set(ylabel=title, ylim=(0, axis.get_ylim()[1] * 1.1))
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].legend(frameon=False)
    axes[-1].set_xlabel(f"seconds since people came into view of {CROWDED} more cameras (shaded)")
    figure.savefig(path, dpi=100)


def autoscaling_cluster() -> Any:
    """A head with one core, and up to four workers of one core that take only replicas."""
    from ray.cluster_utils import AutoscalingCluster

    worker = {
        "resources": {"CPU": 1, "TPU": 0, "object_store_memory": 100 << 20},
        "labels": {"passerby-role": "replicas"},
    }
    types = {
        "ray.head.default": {"resources": {"CPU": 1}, "max_workers": 0, "node_config": {}},
        "worker": worker | {"min_workers": 0, "max_workers": 4, "node_config": {}},
    }
    fakes = ("use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check")
    config = {
        "cluster_name": "scaling",
        "provider": {"type": "fake_multinode"} | dict.fromkeys(fakes, True),
        "available_node_types": types,
        "head_node_type": "ray.head.default",
        "max_workers": 4,
        "upscaling_speed": 1.0,
        "idle_timeout_minutes": 0.25,
    } | {key: {} for key in ("auth", "docker", "file_mounts")}
    steps = (
        "initialization",
        "setup",
        "head_setup",
        "worker_setup",
        "head_start_ray",
        "worker_start_ray",
    )
    config |= {f"{step}_commands": [] for step in steps} | {"cluster_synced_files": []}

    class Cluster(AutoscalingCluster):
        def _generate_config(self, *_: object, **__: object) -> dict:
            return config  # Ray's wheel lacks the example file that this would start from

    return Cluster({"CPU": 1, "object_store_memory": 200 << 20}, {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path)
    path = parser.parse_args().plot
    namespaces.enter("benchmarks.scaling")
    os.environ.update(isolation.EVERYWHERE | isolation.FRUGAL)
    cluster = autoscaling_cluster()
    cluster.start(override_env={"RAY_OVERRIDE_RESOURCES": json.dumps({"TPU": 0})})
    try:
        samples, records = watch(namespaces.HOME)
    finally:
        cluster.shutdown()
    step_s = report(samples, records)
    if path:
        plot(samples, step_s, path)


if __name__ == "__main__":
    main()
