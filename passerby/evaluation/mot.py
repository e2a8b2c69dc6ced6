"""MOTChallenge files: frame (from 1), track, x, y, width, height, score."""

from pathlib import Path

import numpy as np

from passerby.fusion.sequence import Sightings
from passerby.records import Record

_ROW = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.6g,-1,-1,-1\n"


def mot_lines(record: Record) -> str:
    """A record's people, one line each."""
    return "".join(_ROW % (record.frame + 1, p.track, *p.box, p.score) for p in record.people)


def read_mot(path: Path) -> Sightings:
    rows = np.loadtxt(path, delimiter=",", usecols=range(7), ndmin=2)
    return Sightings.of(rows[:, 0] - 1, rows[:, 2:6], rows[:, 6])
