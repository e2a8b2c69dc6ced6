"""Accuracy of the whole chain at 5 frames a second, and what each stage adds and costs.

    python -m benchmarks.accuracy FOOTAGE yolox_nano.onnx

It runs the same code as `passerby detect`, without Ray. CPU leaves out decoding.
"""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.plain_script import PlainScript
from passerby import Camera, Detections, Recording, Topology, analyse, evaluate, read_mot

FPS = 5
LABELLED = ("pets-s2l1", "tud-stadtmitte")
OTHERS = ("office", "hall-monitor", "caviar1", "cars", "highway1", "foliage")
MIN_SCORE = 0.05


def stages(yolox: Path) -> dict[str, dict]:
    builtin, nothing = {"builtin": {"model": "builtin"}}, {"use": "none"}
    default = Topology(cameras={"any": {"source": "sim://empty"}}).detectors
    always = {name: spec.model_copy(update={"when": "always"}) for name, spec in default.items()}
    alone = {"detectors": builtin, "segmentation": nothing}
    return {
        "`builtin` on crops, frame by frame": {**alone, "fusion": {"memory_s": 0}},
        "+ tracks, motion and usual height": alone,
        "+ segmentation on doubt": {"detectors": builtin},
        "+ `parts` on doubt: **the default**": {},
        "The default, with both `when: always`": {
            "detectors": always,
            "segmentation": {"when": "always"},
        },
        "The default + YOLOX-nano on doubt": {
            "detectors": {**default, "yolox": {"model": str(yolox), "when": "doubt"}}
        },
        "The default + YOLOX-nano": {"detectors": {**default, "yolox": {"model": str(yolox)}}},
    }


@cache
def phases(clip: Path) -> list[list]:
    """The frames to analyse. A short clip is sampled in each of the ways that there are."""
    recording = Recording(Camera(source=str(clip / "video.mp4"), detect_fps=FPS))
    if recording.expected > 100 or recording.fps % FPS:
        return [list(recording)]
    frames = list(Recording(Camera(source=str(clip / "video.mp4"), detect_fps=recording.fps)))
    step = round(recording.fps / FPS)
    return [frames[phase::step] for phase in range(step)]


def records(frames: list, settings: dict) -> list:
    topology = Topology(cameras={"clip": {"source": "sim://empty"}}, **settings)
    return [record.above(MIN_SCORE) for record in analyse(frames, "clip", topology)]


def row(name: str, footage: Path, detect) -> str:
    cells = []
    for clip in (footage / clip for clip in LABELLED):
        runs, truth = phases(clip), read_mot(clip / "gt.txt")
        started_s = time.process_time()
        found = [detect(frames) for frames in runs]
        cpu_ms = (time.process_time() - started_s) * 1000 / sum(run[-1].pts_s for run in runs)
        scored = [evaluate(each, truth) for each in found]
        cells += [f"{x:.3f}" for x in np.mean([(a.auc, a.f1_at(0.5)) for a in scored], axis=0)]
        cells += (
            [f"{cpu_ms:.0f}"] if len(runs) == 1 else []
        )  # loading the models swamps a short run
    return f"| {name} | {' | '.join(cells)} |"


def main(footage: Path, yolox: Path) -> None:
    script = PlainScript(yolox)

    def plain(frames):
        return {f.index: Detections.of(*script.detect(f.picture.bgr())) for f in frames}

    print(
        "| | pets-s2l1 AUC-PR | F1 | ms a second | tud-stadtmitte AUC-PR | F1 |\n"
        + "|---" * 6
        + "|"
    )
    print(row("The plain script", footage, plain))
    for name, settings in stages(yolox).items():

        def chain(frames, settings=settings):
            return {
                r.frame: Detections.of([p.box for p in r.people], [p.score for p in r.people])
                for r in records(frames, settings)
            }

        print(row(name, footage, chain), flush=True)
    print("\n| Clip | Frames | With people | Tracks | Highest score |\n" + "|---" * 5 + "|")
    for clip in OTHERS:
        found = records(phases(footage / clip)[0], {})
        shown = [record.above(0.5).people for record in found]
        tracks = {person.track for people in shown for person in people}
        highest = max((p.score for record in found for p in record.people), default=0)
        print(
            f"| {clip} | {len(found)} | {sum(map(bool, shown))} | {len(tracks)} | {highest:.2f} |"
        )


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:3]))
