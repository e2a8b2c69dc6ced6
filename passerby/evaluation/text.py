"""Reading and writing users' text files, with errors that name them."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from passerby.errors import InputError

MAX_LINE_CHARACTERS = 1 << 20
"""Enough for a record of several thousand people."""


def read_lines(path: Path) -> list[str]:
    try:
        lines = []
        with path.open(encoding="utf-8-sig") as file:
            for line in iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""):
                lines.append(line.removesuffix("\n"))
                if len(lines[-1]) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{path}, line {len(lines)}: it is over the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters. Give each box or record a line."
                    )
        return lines
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: not UTF-8 text. If it is a video, run `passerby detect` on it first; "
            "if it is a table, save it as UTF-8."
        ) from None


def write_text(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another place to write.") from None


def protect(inputs: Iterable[Path], out: Path) -> None:
    """Refuses to write over an input."""
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out}: this is also an input, and would be lost. Choose another name.")
