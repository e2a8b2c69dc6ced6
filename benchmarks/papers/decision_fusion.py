"""Experiment 2: every rule and number of matches, then both stages, then weak experts.

Calibrations and weights are always learnt on the other clip.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.papers.clips import Clip
from benchmarks.papers.tables import gain, table
from passerby.config.fusion import Rule
from passerby.evaluation.accuracy import Accuracy, evaluate
from passerby.evaluation.learning import Lesson
from passerby.evaluation.plots import draw_curves, panels
from passerby.fusion.box_table import BoxTable
from passerby.fusion.fuse import fuse

Found = Mapping[str, BoxTable]

_STRONG = ("builtin", "yolox-nano", "parts", "hog")
_JOINING = (*_STRONG, "silhouette")
_PAPER_MATCHES = 2  # its choice for four detectors; for six it is three


@dataclass(frozen=True)
class Trial:
    """One clip to score on, and another to learn from."""

    clip: Clip
    found: Found
    teacher: Clip
    taught: Found

    def alone(self) -> dict[str, Accuracy]:
        return {name: evaluate(boxes, self.clip.truth) for name, boxes in self.found.items()}

    def fused(
        self,
        rule: Rule = "weighted",
        min_matches: int = 1,
        use: str | None = None,
        experts: Sequence[str] = _JOINING,
        labels: bool = True,
    ) -> Accuracy:
        taught = {name: self.taught[name] for name in experts}
        lesson = Lesson.learn(taught, self.teacher.truth if labels else None)
        votes = lesson.votes({name: self.found[name] for name in experts})
        if use:
            segmented = self.clip.segmented()
            votes = {name: segmented.apply(use, boxes) for name, boxes in votes.items()}
        return evaluate(fuse(votes, rule, min_matches, lesson.weights), self.clip.truth)


def trials(clips: Sequence[Clip], found: Mapping[str, Found]) -> list[Trial]:
    return [Trial(a, found[a.name], b, found[b.name]) for a, b in (clips, clips[::-1])]


def rules(both: Sequence[Trial]) -> str:
    counts = range(1, len(_JOINING) + 1)
    rows = [
        [f"`{rule}`", trial.clip.name, *(trial.fused(rule, count).auc for count in counts)]
        for trial in both
        for rule in get_args(Rule)
    ]
    return table(["Rule", "Clip", *(f"m = {count}" for count in counts)], rows)


def stages(both: Sequence[Trial], plot: Path) -> str:
    paper = f"`average`, m = {_PAPER_MATCHES}"
    results = [
        {
            "Best single expert": max(trial.alone().values(), key=lambda each: each.auc),
            f"{paper}, calibrated without labels": trial.fused(
                "average", _PAPER_MATCHES, labels=False
            ),
            paper: trial.fused("average", _PAPER_MATCHES),
            f"{paper}, with the mask": trial.fused("average", _PAPER_MATCHES, "mask"),
            "`weighted`": trial.fused(),
            "`weighted`, with the map": trial.fused(use="map"),
            "`weighted`, with the mask": trial.fused(use="mask"),
        }
        for trial in both
    ]
    with panels(plot, len(both)) as sheets:
        for trial, result, axes in zip(both, results, sheets, strict=True):
            shown = {name: each.curve for name, each in trial.alone().items()}
            shown |= {
                n.replace("`", ""): result[n].curve for n in (paper, "`weighted`, with the mask")
            }
            draw_curves(axes, shown, trial.clip.name)

    singles = [{name: each.auc for name, each in trial.alone().items()} for trial in both]
    rows = []
    for name in results[0]:
        aucs = [result[name].auc for result in results]
        gains = [gain(auc, s[e]) for auc, s in zip(aucs, singles, strict=True) for e in _STRONG]
        rows.append([name, *aucs, f"{np.mean(gains):+.1%}"])
    return table(["", *(trial.clip.name for trial in both), "Mean gain over single experts"], rows)


def joining(both: Sequence[Trial]) -> str:
    """What `weighted` gains or loses as each weaker expert joins."""
    steps = [(_JOINING[:count], _JOINING[count]) for count in range(1, len(_JOINING))]
    steps += [(_JOINING[:1], weak) for weak in _JOINING[2:]]
    rows = []
    for experts, added in steps:
        before = [trial.fused(experts=experts).auc for trial in both]
        after = [trial.fused(experts=[*experts, added]).auc for trial in both]
        changes = (f"{a:.3f} ({a - b:+.3f})" for a, b in zip(after, before, strict=True))
        rows.append([", ".join(experts), added, *changes])
    return table(["Experts", "Joined by", *(trial.clip.name for trial in both)], rows)
