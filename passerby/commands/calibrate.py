"""`passerby calibrate`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Console
from rich.progress import track
from rich.table import Table

from passerby.detections import Detections
from passerby.errors import InputError
from passerby.evaluation.accuracy import evaluate
from passerby.evaluation.coverage import differing_frames
from passerby.evaluation.learning import FEWEST_BOXES, Lesson
from passerby.evaluation.mot import read_experts, read_mot
from passerby.evaluation.text import protect, write_text
from passerby.fusion.box_table import BoxTable
from passerby.fusion.fuse import fuse
from passerby.pairs import Integers

if TYPE_CHECKING:
    from passerby.experts.expert import Expert

_DETECTION_FILES = (".txt", ".csv", ".tsv")
_UNCOUNTED_FRAMES = 3000  # taken as the length of a recording whose header gives none

Found = dict[str, BoxTable]


def calibrate(
    inputs: Sequence[str],
    out: Path,
    *,
    truth: Sequence[Path] = (),
    models: Sequence[str] = (),
    frames: int = 100,
    masks: bool = False,
) -> None:
    """Learns calibrations from videos or MOTChallenge detection files, and weights too with truth.

    With `masks`, the inputs are masks of people, and the `silhouette` expert is fitted to them.
    """
    paths = [Path(name) for name in inputs]
    protect([*paths, *truth], out)
    if masks:
        if truth or models:
            raise InputError("--masks fits `silhouette` alone. Leave out --truth and --model.")
        _fit_masks(paths, out)
        return
    if any(path.suffix.lower() in _DETECTION_FILES for path in paths):
        found, people = _from_files(paths, truth, models)
    else:
        found, people = _from_videos(inputs, truth, models, frames)
    for name, boxes in found.items():
        if len(boxes) < FEWEST_BOXES:
            raise InputError(
                f"{name} has {len(boxes)} boxes, and calibrating needs {FEWEST_BOXES}. "
                "Use more frames, or footage with more people."
            )
    aucs = {} if people is None else {n: evaluate(b, people).auc for n, b in found.items()}
    if aucs and not any(aucs.values()):
        raise InputError("No box matches the truth. Check that --truth is of the same video.")
    lesson = Lesson.learn(found, people)
    lesson.save(out)
    if people is not None and lesson.weights:
        aucs[""] = evaluate(fuse(lesson.votes(found), weights=lesson.weights), people).auc
    _show(found, lesson, aucs, out)


def _from_files(
    paths: Sequence[Path], truth: Sequence[Path], models: Sequence[str]
) -> tuple[Found, BoxTable | None]:
    if models or len(truth) > 1 or any(p.suffix.lower() not in _DETECTION_FILES for p in paths):
        raise InputError(
            "Detection files must all be of one video. "
            "Give them with at most one --truth, and with no video and no --model."
        )
    found = read_experts(paths)
    if not truth:
        return found, None
    people = read_mot(truth[0])
    covered = {name: boxes.frames for name, boxes in found.items()}
    for note in differing_frames({**covered, str(truth[0]): people.frames}):
        Console(stderr=True).out(note, style="yellow", highlight=False)
    return {name: b[np.isin(b.frames, people.frames)] for name, b in found.items()}, people


def _from_videos(
    videos: Sequence[str], truth: Sequence[Path], models: Sequence[str], count: int
) -> tuple[Found, BoxTable | None]:
    """Returns what the models find in `count` frames of each video, all numbered in one run."""
    from passerby.evaluation.survey import by_expert, every_frame, spread, survey

    if truth and len(truth) != len(videos):
        raise InputError("Give one --truth for each video, in the same order, or none at all.")
    if count < 1:
        raise InputError(f"--frames is {count}. Give 1 or more.")
    labels = [read_mot(path) for path in truth]
    experts = _load(models)
    answers: dict[int, dict[str, Detections]] = {}
    people = []
    for k, video in enumerate(videos):
        recording = every_frame(video)
        chosen: Integers = np.arange(recording.expected or _UNCOUNTED_FRAMES)
        person_px = None
        if labels:
            chosen = labels[k].frames[labels[k].frames < (recording.expected or np.inf)]
            if len(chosen) == 0:
                raise InputError(f"{truth[k]} labels no frame of {video}. Check that they belong.")
            person_px = float(np.median(labels[k].boxes[:, 3]))
        wanted = set(spread(chosen, count).tolist())
        looks = survey(recording, experts, wanted, person_px)
        bar = Console(stderr=True)
        for frame, found in track(looks, "Looking", len(wanted), console=bar, transient=True):
            if labels:
                here = labels[k][labels[k].frames == frame]
                people.append(replace(here, frames=np.full(len(here), len(answers))))
            answers[len(answers)] = found
    nothing = dict.fromkeys(experts, BoxTable.of())
    return by_expert(answers) or nothing, BoxTable.concatenate(people) if labels else None


def _load(models: Sequence[str]) -> dict[str, "Expert"]:
    """Loads the named models, or else the two included nets that find people by themselves."""
    from passerby.config.catalogue import expert_name
    from passerby.config.detectors import Detector
    from passerby.experts.loading import load_expert
    from passerby.experts.store import fetch

    specs = [Detector(model=model) for model in models or ("builtin", "parts")]
    return {expert_name(spec.model): load_expert(fetch(spec)) for spec in specs}


def _fit_masks(paths: Sequence[Path], out: Path) -> None:
    from passerby.experts.silhouette_fitting import fit_silhouettes, read_masks

    fitted = fit_silhouettes(mask for path in paths for mask in read_masks(path))
    options = (f"      {name}: {json.dumps(value)}\n" for name, value in fitted)
    text = "detectors:\n  silhouette:\n    model: silhouette\n    options:\n" + "".join(options)
    write_text(out, text)
    print(f"{text}\nWrote this to {out}. Copy the pool into your topology.")


def _show(found: Found, lesson: Lesson, aucs: Mapping[str, float], out: Path) -> None:
    table = Table("Expert", "Boxes", "Vote 0.5 at score", "Weight", "AUC-PR", box=None)
    for name, calibration in lesson.calibrations.items():
        crosses = calibration.votes[0] <= 0.5 <= calibration.votes[-1]
        table.add_row(
            name,
            f"{len(found[name]):,}",
            f"{np.interp(0.5, calibration.votes, calibration.scores):.3g}" if crosses else "",
            f"{lesson.weights[name]:g}" if lesson.weights else "",
            f"{aucs[name]:.3f}" if aucs else "",
        )
    if "" in aucs:
        table.add_row("together", "", "", "", f"{aucs['']:.3f}", style="bold")
    console = Console(markup=False, highlight=False)
    console.print(table)
    console.out(
        f"\nWrote {out}. Give it as each pool's `calibration:`, or to `fuse --calibration`."
    )
