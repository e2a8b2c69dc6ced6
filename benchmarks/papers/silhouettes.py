"""Experiment 3: ROC of the three silhouette evidences and their fusion."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from benchmarks.papers.clips import EMPTY, MASKED
from benchmarks.papers.tables import table
from passerby.attention.foreground import Foreground
from passerby.config.cameras import Camera
from passerby.detections import as_boxes, iou
from passerby.evaluation.plots import panels
from passerby.experts.silhouette import BlobEvidence, Parameters, weigh
from passerby.experts.silhouette_features import Blob, find_blobs, measure
from passerby.experts.silhouette_fitting import fit_silhouettes, read_masks
from passerby.video.recording import Recording

_TAUS = (0.6, 0.75, 0.9)
_NAMES = dict(
    zip(BlobEvidence._fields, ("Aspect ratio", "Ellipse", "Ghost", "Fusion"), strict=True)
)


def _blobs(folder: Path) -> Iterator[Blob]:
    """Where a clip has masks, only the blobs whose box matches a labelled one."""
    truth = np.load(folder / "masks.npz")["foreground"] if folder.name in MASKED else None
    foreground = Foreground()
    for frame in Recording(Camera(source=str(folder / "video.mp4"), detect_fps=12.5)):
        blobs = find_blobs(foreground.update(frame.picture, frame.pts_s))
        if truth is not None:
            labelled = as_boxes([blob.region for blob in find_blobs(truth[frame.index])])
            blobs = [b for b in blobs if (iou(as_boxes(b.region), labelled) >= 0.5).any()]
        yield from blobs


def roc(footage: Path, plot: Path) -> str:
    clips = {name: list(_blobs(footage / name)) for name in (*MASKED, *EMPTY)}
    blobs = [blob for found in clips.values() for blob in found]
    clip = np.repeat(list(clips), [len(found) for found in clips.values()])
    person, paper = np.isin(clip, MASKED), Parameters()

    start_s = time.process_time()
    features = [measure(blob) for blob in blobs]
    evidence = np.array([weigh(each, paper) for each in features])
    blob_ms = 1000 * (time.process_time() - start_s) / len(blobs)

    refitted = []
    for scored, fitted in (MASKED, MASKED[::-1]):
        parameters = fit_silhouettes(read_masks(footage / fitted / "masks.npz"))
        kept = clip != fitted
        again = np.array([weigh(each, parameters) for each in features])[kept]
        refitted.append([roc_auc_score(clip[kept] == scored, column) for column in again.T])

    rows = []
    with panels(plot) as (axes,):
        for name, column, refit in zip(
            _NAMES.values(), evidence.T, np.mean(refitted, 0), strict=True
        ):
            each = [roc_auc_score(person[clip != c], column[clip != c]) for c in MASKED[::-1]]
            rates = (
                f"{(column[person] > t).mean():.0%} / {(column[~person] > t).mean():.1%}"
                for t in _TAUS
            )
            auc = roc_auc_score(person, column)
            rows.append([name, auc, *each, float(refit), *rates])
            axes.plot(*roc_curve(person, column)[:2], label=f"{name} (AUC {auc:.3f})")
        axes.set(
            xlabel="False positive rate", ylabel="True positive rate", xlim=(0, 1), ylim=(0, 1.02)
        )
        axes.legend(loc="lower right")
    header = ["Evidence", "ROC AUC", *MASKED, "Refitted", *(f"τ = {tau}" for tau in _TAUS)]
    cost = f"{person.sum():,} of the {len(blobs):,} blobs are people. Each takes {blob_ms:.2f} ms."
    return f"{table(header, rows)}\n\n{cost}"
