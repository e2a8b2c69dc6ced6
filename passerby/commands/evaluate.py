"""`passerby evaluate`."""

import json
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from passerby.evaluation.files import Evaluation, evaluate_file
from passerby.evaluation.text import protect


def evaluate(
    found: Sequence[Path],
    truth: Path,
    *,
    camera: str | None = None,
    min_score: float = 0.5,
    as_json: bool = False,
    plot: Path | None = None,
) -> None:
    """Scores files of records or MOTChallenge detections against MOTChallenge ground truth."""
    reports = {path: evaluate_file(path, truth, camera) for path in found}
    if plot is not None:
        from passerby.evaluation.plots import plot_curves

        protect([*found, truth], plot)
        distinct = len({path.name for path in reports}) == len(reports)
        curves = {p.name if distinct else str(p): r.accuracy.curve for p, r in reports.items()}
        plot_curves(plot, curves)
    for path, report in reports.items():
        for note in report.notes:
            Console(stderr=True).out(note, style="yellow", highlight=False)
        if as_json:
            print(json.dumps({"file": str(path), **_figures(report, min_score)}))
            continue
        if len(reports) > 1:
            Console().out(str(path), style="bold", highlight=False)
        Console().print(_table(report, min_score))


def _figures(report: Evaluation, min_score: float) -> dict[str, object]:
    accuracy = report.accuracy
    return {
        "auc": round(accuracy.auc, 6),
        "ap50": round(accuracy.ap50, 6),
        "f1": round(accuracy.f1, 6),
        "threshold": accuracy.threshold,
        "f1_at_min_score": round(accuracy.f1_at(min_score), 6),
        "people": accuracy.people,
        "detections": report.detections,
        "frames": report.frames,
        "truth_frames": report.truth_frames,
        "notes": report.notes,
    }


def _table(report: Evaluation, min_score: float) -> Table:
    accuracy = report.accuracy
    best = "" if accuracy.threshold is None else f"at scores from {accuracy.threshold:.3g}"
    table = Table("", "", "", box=None, show_header=False)
    table.columns[1].style, table.columns[2].style = "bold", "dim"
    table.add_row("AUC-PR", f"{accuracy.auc:.3f}", "matched by MHSC")
    table.add_row("AP50", f"{accuracy.ap50:.3f}", "matched by IoU, as COCO does")
    table.add_row("Best F1", f"{accuracy.f1:.3f}", best)
    table.add_row("F1", f"{accuracy.f1_at(min_score):.3f}", f"at scores from {min_score:g}")
    table.add_row(
        "Coverage",
        f"{report.frames / max(report.truth_frames, 1):.0%}",
        f"{report.frames:,} of {report.truth_frames:,} frames; "
        f"{accuracy.people:,} people, {report.detections:,} detections",
    )
    return table
