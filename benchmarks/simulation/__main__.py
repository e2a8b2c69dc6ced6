"""Measures what a busy camera costs each actor, and simulates sites of up to 1,000 such cameras.

    python -m benchmarks.simulation [--video VIDEO.mp4]

The costs are the difference between real sites of one camera and of five, on this machine. The
simulation leaves out the network, Ray's own control plane, doubt pools and viewers.
"""

import argparse
import json
import math
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.cluster.sampling import cpu_s, machine_load, write_scene
from benchmarks.simulation.model import Costs, SimulatedSite
from passerby.config.topology import Topology
from passerby.control.placement import Node
from passerby.pipeline.pacing import BATCH_SHARE
from tests.actors.sites import RunningSite, until

FEW, MANY = 1, 5
MEASURE_S = 24
FPS = 5
ROLES = ("Camera", "Fusion", "Detector", "Hub", "Supervisor")
SIZES = (50, 100, 200, 300, 400, 500, 600, 800, 1000)
NODE_CORES, NODE_USE = 16, 0.6


def settings(cameras: int, source: str, replicas: object) -> dict:
    return {
        "data_dir": "data",
        "cameras": {f"c{n}": {"source": source, "loop": True} for n in range(cameras)},
        "detectors": {"net": {"model": "builtin", "replicas": replicas}},
        "segmentation": {"use": "none"},
    }


def cores_used(site: RunningSite, cameras: int) -> np.ndarray:
    until(lambda: len(site.status()["cameras"]) == cameras)
    site.await_live()
    time.sleep(10)
    groups = [site.processes(f"{role}Actor") for role in ROLES]
    before = np.array([cpu_s(group) for group in groups])
    time.sleep(MEASURE_S)
    return (np.array([cpu_s(group) for group in groups]) - before) / MEASURE_S


def measure(video: Path | None) -> tuple[dict[str, float], Costs]:
    """The cores that one more camera takes in each role, and the simulation's costs."""
    with tempfile.TemporaryDirectory() as scratch:
        source = str((video or write_scene(Path(scratch) / "plaza.mp4", [(24, True)])).absolute())
        with RunningSite(Path(scratch), json.dumps(settings(FEW, source, 1)), echo=False) as site:
            few = cores_used(site, FEW)
            site.edit(json.dumps(settings(MANY, source, 1)))
            many = cores_used(site, MANY)
            # Half the latency makes twice the reports of the same records.
            site.edit(json.dumps(settings(MANY, source, 1) | {"latency_s": 0.5}))
            hasty = cores_used(site, MANY)
    cores = dict(zip(ROLES, (many - few) / (MANY - FEW), strict=True))
    reports = min(max((hasty - many)[ROLES.index("Hub")] / MANY, 0), cores["Hub"])
    costs = Costs(cores["Detector"] / FPS, reports * BATCH_SHARE, (cores["Hub"] - reports) / FPS)
    return cores, costs


def simulate(cameras: int, cores: dict[str, float], costs: Costs) -> str:
    needed = cameras * (cores["Camera"] + cores["Fusion"] + cores["Detector"])
    count = math.ceil(needed / NODE_USE / NODE_CORES)
    topology = Topology.model_validate(settings(cameras, "sim://plaza", {"max": 1000}))
    nodes = [Node(f"node {number}", cpus=NODE_CORES) for number in range(count)]
    site, seconds = SimulatedSite(topology, costs, nodes), 30
    site.run(60)
    site.reset_counts()
    site.run(seconds)
    rates = [site.answered[name] / seconds for name in topology.cameras]
    return (
        f"| {cameras} | {count} | {len(site.replicas)} | {min(rates):.1f}–{max(rates):.1f} "
        f"| {np.percentile(site.delays_s, 95):.2f} | {site.hub_s / seconds:.0%} "
        f"| {site.policy_s / seconds:.0%} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path)
    cores, costs = measure(parser.parse_args().video)
    print(f"ms of CPU a second for each busy camera ({machine_load()}):")
    print(", ".join(f"{role} {used * 1000:.1f}" for role, used in cores.items()))
    print(f"Hub: {costs.report_s * 1000:.2f} ms a report and {costs.record_s * 1000:.2f} a record")
    print(f"The hub fills its core at {1 / cores['Hub']:.0f} cameras.\n")
    print("| Cameras | Nodes | Replicas | Frames a second | 95% delay, s | Hub | Policies |")
    print("|---" * 7 + "|")
    for cameras in SIZES:
        print(simulate(cameras, cores, costs), flush=True)


if __name__ == "__main__":
    main()
