"""`passerby fuse`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from passerby.errors import InputError
from passerby.evaluation.coverage import differing_frames
from passerby.evaluation.learning import Lesson
from passerby.evaluation.mot import read_experts, write_mot
from passerby.evaluation.text import protect
from passerby.fusion import fuse as fusion
from passerby.fusion.box_table import BoxTable
from passerby.messages.traits import Calibration

if TYPE_CHECKING:
    from passerby.config.fusion import Rule


def fuse(
    files: Sequence[Path],
    out: Path,
    *,
    rule: "Rule" = "weighted",
    min_matches: int = 1,
    calibrate: bool = True,
    calibration: Path | None = None,
    ranks: bool = False,
) -> None:
    """Fuses MOTChallenge detection files of one video, each from one detector."""
    if not 1 <= min_matches <= len(files):
        raise InputError(
            f"--min-matches is {min_matches}. Give 1 to {len(files)}, one for each file."
        )
    if sum([bool(calibration), ranks, not calibrate]) > 1:
        raise InputError(
            "--calibration, --ranks and --no-calibrate contradict each other. Give only one."
        )
    protect([*files, *filter(None, [calibration])], out)
    found = read_experts(files)
    paths = dict(zip(found, files, strict=True))
    if calibrate:
        learn = Lesson.learn if ranks else Lesson.guess
        lesson = Lesson.load(calibration, list(found)) if calibration else learn(found)
        fused = fusion.fuse(lesson.votes(found), rule, min_matches, lesson.weights)
    else:
        _require_votes(found, paths)
        fused = fusion.fuse(found, rule, min_matches)
    write_mot(out, fused)

    notes = differing_frames({str(paths[name]): boxes.frames for name, boxes in found.items()})
    notes += [f"{paths[name]} has no detections." for name in found if not len(found[name])]
    if len(files) == 1:
        notes.append("There is only one file, so no boxes were merged.")
    if calibrate and not (calibration or ranks):
        notes += _scale_notes(lesson, paths, alone=sum(map(bool, found.values())) == 1)
    for note in notes:
        Console(stderr=True).out(note, style="yellow", highlight=False)
    total = sum(map(len, found.values()))
    Console(stderr=True).out(f"Fused {total:,} boxes into {len(fused):,}: {out}", highlight=False)


def _scale_notes(lesson: Lesson, paths: Mapping[str, Path], alone: bool) -> list[str]:
    outcome = (
        "were replaced by their ranks, since no other file has boxes to compare them with"
        if alone
        else "were calibrated by how often the other files agree"
    )
    return [
        f"{paths[name]}: its scores cannot be chances, and {outcome}."
        for name, scale in lesson.calibrations.items()
        if scale != Calibration()
    ]


def _require_votes(found: Mapping[str, BoxTable], paths: Mapping[str, Path]) -> None:
    for name, boxes in found.items():
        if len(boxes) and (boxes.scores.min() < 0 or boxes.scores.max() > 1):
            raise InputError(
                f"{paths[name]}: its scores run from {boxes.scores.min():g} to "
                f"{boxes.scores.max():g}, and the rules need 0 to 1. Use --calibrate."
            )
