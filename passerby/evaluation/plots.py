"""Line plots, drawn without a display."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from passerby.errors import InputError
from passerby.evaluation.accuracy import Curve

_FORMATS = (".png", ".svg", ".pdf")
_MOST_POINTS = 200
_STYLE: Any = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.alpha": 0.3,
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "passerby",  # the same plot gives the same bytes
    "text.parse_math": False,  # labels are users' file names
}


@contextmanager
def panels(path: Path, count: int = 1) -> Iterator[list[Axes]]:
    """Panels side by side, saved on leaving in the format that `path` ends with."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: unknown plot format. End the name with {', '.join(_FORMATS)}.")
    with matplotlib.rc_context(_STYLE):
        figure = Figure((4.8 * count, 4), layout="constrained")
        yield list(figure.subplots(1, count, squeeze=False)[0])
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Choose another place to write.") from None


def draw_curves(axes: Axes, curves: Mapping[str, Curve], title: str = "") -> None:
    lines = []
    for curve in curves.values():
        size = len(curve.recall)
        shown = np.linspace(0, size - 1, min(size, _MOST_POINTS)).astype(np.intp)
        recall = np.append(np.zeros(min(size, 1)), curve.recall[shown])
        precision = np.append(curve.precision[:1], curve.precision[shown])
        lines += axes.plot(recall, precision, drawstyle="steps-pre", linewidth=1.3)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02), title=title)
    labels = [f"{name} (AUC {curve.auc:.3f})" for name, curve in curves.items()]
    axes.legend(lines, labels, loc="lower left")


def plot_curves(path: Path, curves: Mapping[str, Curve]) -> None:
    """Plots precision against recall, with one line for each name."""
    with panels(Path(path)) as (axes,):
        draw_curves(axes, curves)
