"""Accuracy of the whole chain at 5 frames a second, and what each part of it is worth.

    python -m benchmarks.accuracy FOOTAGE [yolox_nano.onnx]
    python -m benchmarks.accuracy FOOTAGE --floor

It runs the same code as `passerby detect`, without Ray, and needs ffmpeg.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.accuracy.comparison import compare, in_parallel, table
from benchmarks.accuracy.scoring import PlainScorer, Result, Scorer


def rivals(footage: Path, yolox: Path | None) -> dict[str, Scorer]:
    """Returns the topologies that the default is compared with."""
    builtin, unsegmented = {"builtin": {"model": "builtin"}}, {"segmentation": {"use": "none"}}
    parts = {"parts": {"model": "parts", "when": "doubt"}}
    alone = {"detectors": builtin, **unsegmented}
    settings = {
        "Without the verifier": {"detectors": builtin},
        "Without the segmentation": unsegmented,
        "`parts` in place of the verifier": {"detectors": builtin | parts},
        "`builtin` alone": alone,
        "`builtin` alone, frame by frame": {**alone, "fusion": {"memory_s": 0}},
    }
    if yolox:
        settings["`yolox-nano` alone"] = {"detectors": {"y": {"model": str(yolox)}}, **unsegmented}
    scorers = {name: Scorer(footage, each) for name, each in settings.items()}
    return scorers | ({"The plain script": PlainScorer(footage, model=yolox)} if yolox else {})


def report(results: list[Result]) -> str:
    rows = ([r.name, r.figure if r.met else f"**{r.figure}**", r.target] for r in results)
    return table(["", "Default topology", "Right"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a folder for each clip, with its video.mp4")
    parser.add_argument("yolox", type=Path, nargs="?", help="yolox_nano.onnx, to compare with it")
    parser.add_argument(
        "--floor", action="store_true", help="compare nothing, and fail if a figure is too low"
    )
    arguments = parser.parse_args()
    footage, yolox = arguments.footage.absolute(), arguments.yolox and arguments.yolox.absolute()
    (default,) = in_parallel([Scorer(footage)])
    print(report(default), flush=True)
    if not arguments.floor:
        scorers = rivals(footage, yolox)
        others = dict(zip(scorers, in_parallel(scorers.values()), strict=True))
        print(f"\n{compare({'**The default**': default} | others)}")
    elif low := [each.name for each in default if each.merit < each.floor]:
        sys.exit(f"Accuracy is below its floor in: {'; '.join(low)}")


if __name__ == "__main__":
    main()
