"""Each expert alone on whole frames: accuracy, false alarms and CPU time.

    python -m benchmarks.experts FOOTAGE --model builtin --model yolox_nano.onnx

Frames are scaled so that the clip's median person is as tall as the expert asks. There is no
tracking and no fusion, so people who are wholly hidden count as missed.
"""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from passerby.config.cameras import Camera
from passerby.config.catalogue import expert_name
from passerby.config.detectors import Detector
from passerby.detections import Detections
from passerby.evaluation.accuracy import evaluate
from passerby.evaluation.mot import read_mot
from passerby.experts.expert import Expert
from passerby.experts.loading import load_expert
from passerby.experts.store import fetch
from passerby.video.recording import Recording

LABELLED = ("pets-s2l1", "tud-stadtmitte")
NOBODY = ("cars", "highway1", "foliage")
NOBODY_PERSON_SHARE = 0.35
"""Of the picture's height: the size of person to look for in a clip that has none."""


def look(
    expert: Expert, clip: Path, person_px: float, fps: float
) -> tuple[dict[int, Detections], float]:
    """The votes in each frame, and CPU seconds per megapixel shown."""
    found, seconds, pixels = {}, 0.0, 0
    for frame in Recording(Camera(source=str(clip / "video.mp4"), detect_fps=fps)):
        width, height = frame.picture.width, frame.picture.height
        scale = expert.traits.person_px / (person_px or NOBODY_PERSON_SHARE * height)
        image = frame.picture.bgr(size=(round(width * scale), round(height * scale)))
        start = time.process_time()
        seen = expert.detect(image)
        seconds += time.process_time() - start
        pixels += image.shape[0] * image.shape[1]
        found[frame.index] = Detections(seen.boxes / scale, expert.traits.calibration(seen.scores))
    return found, seconds / pixels * 1e6


def main(
    footage: Path,
    model: Annotated[list[str], typer.Option(help="Repeatable.")],
    fps: float = 25,
    person_px: Annotated[float | None, typer.Option(help="In place of the expert's own.")] = None,
) -> None:
    cv2.setNumThreads(0)
    print(
        "| Expert | Person px | ms per megapixel |",
        *(f"{c}: AUC-PR, AP50, F1 at 0.5 |" for c in LABELLED),
        end=" ",
    )
    print(f"Frames with a false alarm in {', '.join(NOBODY)} |\n" + "|---" * 6 + "|")
    for name in model:
        expert = load_expert(fetch(Detector(model=name)))
        expert.traits = replace(expert.traits, person_px=person_px or expert.traits.person_px)
        cells, costs = [], []
        for clip in LABELLED:
            truth = read_mot(footage / clip / "gt.txt")
            found, cost = look(expert, footage / clip, float(np.median(truth.boxes[:, 3])), fps)
            accuracy = evaluate(found, truth)
            cells.append(f"{accuracy.auc:.3f}, {accuracy.ap50:.3f}, {accuracy.f1_at(0.5):.3f}")
            costs.append(cost)
        empty = [look(expert, footage / clip, 0, min(fps, 5))[0].values() for clip in NOBODY]
        alarms = (f"{sum((f.scores >= 0.5).any() for f in each)}/{len(each)}" for each in empty)
        row = [
            expert_name(name),
            f"{expert.traits.person_px:.0f}",
            f"{costs[0] * 1000:.0f}",
            *cells,
        ]
        print("|", " | ".join([*row, ", ".join(alarms)]), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
