"""Scoring a records or MOTChallenge file against a file of ground truth."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from pydantic_core import from_json

from passerby.errors import InputError
from passerby.evaluation.accuracy import Accuracy, evaluate
from passerby.evaluation.coverage import differing_frames
from passerby.evaluation.mot import parse_mot, read_mot
from passerby.evaluation.text import read_lines
from passerby.fusion.box_table import BoxTable
from passerby.pairs import Integers, pairs_between


@dataclass(frozen=True)
class Evaluation:
    accuracy: Accuracy
    detections: int
    frames: int
    """How many of the truth's frames were scored."""
    truth_frames: int
    """Up to the truth's last."""
    notes: tuple[str, ...]


@dataclass
class _Records:
    """One camera's records. A frame comes again each time its file loops."""

    frames: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    """x, y, width, height and score of each person in turn."""
    lines: list[int] = field(default_factory=list)
    unknown: int = 0


def evaluate_file(found: Path, truth: Path, camera: str | None = None) -> Evaluation:
    """Records are scored on the frames that they cover, and a MOTChallenge file on every frame."""
    found, truth = Path(found), Path(truth)
    people = read_mot(truth)
    total = int(people.frames.max(initial=-1)) + 1
    lines = read_lines(found)
    notes = [] if people.scores.any() else [f"{truth} has nobody to find, so every score is 0."]
    if next((line for line in lines if line.strip()), "").lstrip().startswith("{"):
        records = _choose(_parse_records(lines, found), camera, found)
        frames = np.array(records.frames, np.int64)
        boxes = _table(records, found)
        distinct = np.unique(frames)
        notes += differing_frames({str(found): distinct, str(truth): people.frames}, sampled=True)
        if len(distinct) < len(frames):
            notes.append(f"Frames repeat in {found}, as when a file loops. Every pass is scored.")
        if records.unknown:
            notes.append(f"Left out: {records.unknown:,} records that no expert answered.")
        accuracy = evaluate(boxes, _truth_for_each(frames, people))
        covered = int(np.count_nonzero(distinct < total))
    else:
        boxes = parse_mot(lines, str(found))
        notes += differing_frames({str(found): boxes.frames, str(truth): people.frames})
        accuracy, covered = evaluate(boxes, people), total
    if not len(boxes):
        notes.append(f"{found} has no detections, and scores 0.")
    return Evaluation(accuracy, len(boxes), covered, total, tuple(notes))


def _parse_records(lines: list[str], path: Path) -> dict[str, _Records]:
    cameras: dict[str, _Records] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = from_json(line)
            name, frame = str(record.get("camera", "")), record["frame"]
            records = cameras.get(name) or cameras.setdefault(name, _Records())
            if type(frame) is not int or not 0 <= frame < 1 << 62:
                raise ValueError
            if record.get("unknown"):
                records.unknown += 1
                continue
            for person in record["people"]:
                x, y, width, height = person["box"]
                # Multiplying refuses what is not a number, where float() would take text.
                records.values += (
                    1.0 * x,
                    1.0 * y,
                    1.0 * width,
                    1.0 * height,
                    1.0 * person["score"],
                )
            records.frames.append(frame)
            records.counts.append(len(record["people"]))
            records.lines.append(number)
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
            raise _not_a_record(path, number) from None
    return cameras


def _not_a_record(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: not a record. Each line must be a JSON object with `frame` and "
        "`people`, each with a `box` of four numbers and a `score`. Repair or delete the line."
    )


def _choose(cameras: dict[str, _Records], camera: str | None, path: Path) -> _Records:
    if camera is None and len(cameras) == 1:
        return next(iter(cameras.values()))
    if camera in cameras:
        return cameras[camera]
    cause = "it holds several cameras" if camera is None else f"it has no camera {camera!r}"
    raise InputError(f"{path}: {cause}. Choose with --camera: {', '.join(sorted(cameras))}.")


def _table(records: _Records, path: Path) -> BoxTable:
    """Returns the people, with each record's position in place of its frame."""
    values = np.array(records.values, np.float64).reshape(-1, 5)
    position = np.repeat(np.arange(len(records.counts)), np.array(records.counts, np.intp))
    faulty = ~np.isfinite(values).all(axis=1)
    if faulty.any():
        raise _not_a_record(path, records.lines[position[faulty.argmax()]])
    return BoxTable.of(position, values[:, :4], values[:, 4])


def _truth_for_each(frames: Integers, truth: BoxTable) -> BoxTable:
    """Returns the truth of each of `frames`, numbered by position as `_table` does."""
    truth = truth[np.argsort(truth.frames, kind="stable")]
    low, high = (np.searchsorted(truth.frames, frames, side) for side in ("left", "right"))
    return BoxTable.concatenate(
        replace(truth[rows], frames=position) for position, rows in pairs_between(low, high)
    )
