"""Prints the tables of docs/papers.md, and draws its plots.

    python -m benchmarks.papers FOOTAGE STILLS yolox_nano.onnx [--update]

Detections are kept in build/papers until a model or its code changes.
"""

import argparse
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks.papers import decision_fusion, post_processing, proposals, silhouettes
from benchmarks.papers.cache import FOLDER, ROOT
from benchmarks.papers.clips import LABELLED, Clip, shipped_votes
from benchmarks.papers.objectness import objectness
from benchmarks.papers.tables import update_page
from passerby.config.detectors import Detector
from passerby.experts.loading import load_expert


def reproduce(footage: Path, stills: Path, yolox: Path, plots: Path) -> dict[str, str]:
    specs = [Detector(model=name) for name in ("builtin", "parts", "hog", "silhouette")]
    specs.insert(1, Detector(model="yolox-nano", path=yolox))
    experts = {spec.model: load_expert(spec) for spec in specs}
    clips = [Clip.labelled(footage, name) for name in LABELLED]
    found = {
        clip.name: {
            spec.model: clip.found_by(spec.model, experts[spec.model], *filter(None, [spec.path]))
            for spec in specs
        }
        for clip in clips
    }
    votes = {
        clip: {name: shipped_votes(experts[name], boxes) for name, boxes in each.items()}
        for clip, each in found.items()
    }
    trials = decision_fusion.trials(clips, found)
    generic = objectness(stills, yolox)
    return {
        "segmentation": post_processing.gains(clips, votes, plots / "segmentation.svg"),
        "coverage": post_processing.coverage(footage, clips),
        "rules": decision_fusion.rules(trials),
        "stages": decision_fusion.stages(trials, plots / "fusion.svg"),
        "joining": decision_fusion.joining(trials),
        "silhouettes": silhouettes.roc(footage, plots / "silhouettes.svg"),
        "personness": proposals.recall(
            clips, generic, experts["builtin"], plots / "personness.svg"
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a folder for each clip, with its video.mp4")
    parser.add_argument("stills", type=Path, help="the photographs that training takes")
    parser.add_argument("yolox", type=Path, help="yolox_nano.onnx")
    parser.add_argument("--update", action="store_true", help="rewrite the docs' tables and plots")
    arguments = parser.parse_args()
    plots = ROOT / "docs" / "papers" if arguments.update else FOLDER
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        tables = reproduce(arguments.footage, arguments.stills, arguments.yolox, plots)
    for name, table in tables.items():
        print(f"## {name}\n\n{table}\n")
    print(f"The plots are in {plots}")
    if arguments.update:
        update_page(ROOT / "docs" / "papers.md", tables)


if __name__ == "__main__":
    main()
