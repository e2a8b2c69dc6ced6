"""MOTChallenge files: a row for each box, of frame (from 1), id, x, y, width, height and score."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from passerby.detections import Floats
from passerby.errors import InputError
from passerby.evaluation.text import read_lines, write_text
from passerby.fusion.box_table import BoxTable
from passerby.messages.records import Record

_ROW = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.7g,-1,-1,-1\n"
_LAYOUT = "Each row needs frame, id, x, y, width, height and, in all rows or none, a score."
_COLUMNS = 10
_LARGEST_PX = 1e7
_LARGEST_FRAME = 1e15
_NUMBER = re.compile(r"(?<![^\s,;|\"])[-+]?\.?\d[\d.eE+-]*(?![^\s,;|\"])")
# What headers call each column, likeliest first: MOTChallenge's own x and y are not the box's.
_NAMES = (
    ("frame", "frameid", "framenumber", "frameno"),
    ("bbleft", "bboxleft", "left", "bboxx", "xmin", "x1", "x"),
    ("bbtop", "bboxtop", "top", "bboxy", "ymin", "y1", "y"),
    ("bbwidth", "bboxwidth", "width", "bboxw", "w"),
    ("bbheight", "bboxheight", "height", "bboxh", "h"),
    ("conf", "confidence", "score"),
)
_CORNERS = {"x2", "xmax", "right", "bbright"}


def mot_lines(record: Record) -> str:
    """Returns a record's people, one line each."""
    return "".join(_ROW % (record.frame + 1, p.track, *p.box, p.score) for p in record.people)


def write_mot(path: Path, found: BoxTable) -> None:
    """Writes detections, which have no id."""
    columns = (found.frames + 1, np.full(len(found), -1), *found.boxes.T, found.scores)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    write_text(path, "".join([_ROW % row for row in rows]))


def read_mot(path: Path) -> BoxTable:
    """Reads detections or ground truth. With no score column, every score is 1."""
    return parse_mot(read_lines(Path(path)), str(path))


def parse_mot(lines: Sequence[str], name: str) -> BoxTable:
    """Takes headers, comments and blank rows, and commas, semicolons, tabs or spaces."""
    places = [n for n, line in enumerate(lines) if line.strip(' \t,;|"')[:1] not in ("", "#")]
    start = next((k for k, n in enumerate(places) if _is_row(lines[n])), len(places))
    above = lines[: places[start]] if start < len(places) else lines
    header = next((line for line in reversed(above) if _is_header(line)), None)
    if start == len(places) and header is not None:
        return BoxTable.of()
    if start == len(places):
        start = 0  # text that is no table at all, which is reported below
    places = [n for n in places[start:] if lines[n] != header]
    if not places:
        return BoxTable.of()

    titles = _titles(header) if header else []
    table = _Table([lines[n] for n in places], places, name, len(titles))
    values = table.read(_columns(titles, table))
    frames, boxes = values[:, 0], values[:, 1:5]
    table.refuse(~np.isfinite(values).all(axis=1), "every value must be a finite number.")
    table.refuse((frames % 1 != 0) | (frames > _LARGEST_FRAME), "that is not a frame number.")
    table.refuse(frames < 1, "MOTChallenge frames count from 1. Renumber the frames.")
    table.refuse((boxes[:, 2:] < 0).any(axis=1), f"a size is negative. {_LAYOUT}")
    table.refuse((np.abs(boxes) > _LARGEST_PX).any(axis=1), "the box is beyond any picture.")
    scores = values[:, 5] if values.shape[1] > 5 else np.ones(len(values))
    return BoxTable.of(frames - 1, boxes, scores)


def _is_row(line: str) -> bool:
    """Whether a line is meant as data, even if damaged, and not as a title."""
    return len(_NUMBER.findall(line)) >= 4 or re.match(r'[\s"]*\d+"?\s*[,;\t]', line) is not None


def _is_header(line: str) -> bool:
    return len(_titles(line)) >= 6 and (_separator(line) is not None or "frame" in line.lower())


def _separator(line: str) -> str | None:
    """Returns what separates the columns, or None for any white space."""
    commas_part_it = line.count(",") >= 5 and not re.match(r"\s*[\d.]+\s+[-\d]", line)
    marks = [mark for mark in ";\t|" if line.count(mark) >= 5 and f",{mark}" not in line]
    return next(iter(marks), "," if commas_part_it or len(line.split()) < 6 else None)


def _titles(header: str) -> list[str]:
    return [re.sub("[^a-z0-9]", "", title) for title in header.lower().split(_separator(header))]


@dataclass(frozen=True)
class _Table:
    rows: list[str]
    places: list[int]
    name: str
    titles: int
    """How many columns the header has, if there is one."""

    def read(self, columns: Sequence[int]) -> Floats:
        separator = _separator(self.rows[0])
        try:
            values = _numbers(self.rows, separator, columns)
        except ValueError:
            low, high = 0, len(self.rows)
            while high - low > 1:
                middle = (low + high) // 2
                try:
                    _numbers(self.rows[low:middle], separator, columns)
                    low = middle
                except ValueError:
                    high = middle
            self.fail(low, f"it cannot be read. {_LAYOUT}")
        self._refuse_shifted(values, separator)
        return values

    def _refuse_shifted(self, values: Floats, separator: str | None) -> None:
        """A value too many or too few moves the others into columns where they would be read."""
        widths = np.array([_width(row, separator) for row in self.rows])
        cause = f"it has fewer columns than other rows. {_LAYOUT}"
        if values.shape[1] < 6:
            self.refuse(widths < widths.max(), cause)
        else:
            scores, short = values[:, 5], widths < widths.max()
            self.refuse(short & (scores < min(scores[~short].min(), 0)), cause)
        if separator == ",":
            for row in np.flatnonzero(widths > max(_COLUMNS, self.titles)).tolist():
                if "." not in self.rows[row]:
                    self.fail(row, "commas part its columns, so decimals need a point.")

    def refuse(self, faulty: NDArray[np.bool_] | np.bool_, cause: str) -> None:
        if faulty.any():
            self.fail(int(faulty.argmax()), cause)

    def fail(self, row: int, cause: str) -> NoReturn:
        shown = self.rows[row].strip()[:80]
        raise InputError(f"{self.name}, line {self.places[row] + 1} ({shown!r}): {cause}") from None


def _numbers(rows: list[str], separator: str | None, columns: Sequence[int]) -> Floats:
    if separator != ",":
        rows = [row.replace(",", ".") for row in rows]  # decimal commas
    return np.loadtxt(rows, delimiter=separator, usecols=columns, quotechar='"', ndmin=2)


def _width(row: str, separator: str | None) -> int:
    return row.rstrip(",;| \t").count(separator) + 1 if separator else len(row.split())


def _columns(titles: list[str], table: _Table) -> list[int]:
    """Returns where frame, x, y, width, height and any score are: by name if all are known."""
    named = [next((titles.index(n) for n in names if n in titles), None) for names in _NAMES]
    if None not in named[:5] and (named[5] is not None or named[:5] != [0, 2, 3, 4, 5]):
        return [column for column in named if column is not None]
    if _CORNERS.intersection(titles):
        raise InputError(f"{table.name}: the header names corners, not sizes. {_LAYOUT}")
    scored = _width(table.rows[0], _separator(table.rows[0])) > 6
    return [0, 2, 3, 4, 5, 6] if scored else [0, 2, 3, 4, 5]


def read_experts(paths: Sequence[Path]) -> dict[str, BoxTable]:
    """Returns one expert from each file, named after its stem, or its whole path where stems
    collide."""
    for k, path in enumerate(paths):
        if path.resolve() in (other.resolve() for other in paths[:k]):
            raise InputError(f"{path}: given twice, so it would agree with itself. Give it once.")
    stems = [path.stem for path in paths]
    names = [path.stem if stems.count(path.stem) == 1 else str(path) for path in paths]
    return {name: read_mot(path) for name, path in zip(names, paths, strict=True)}
