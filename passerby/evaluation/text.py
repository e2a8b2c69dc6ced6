"""Reading and writing users' text files, with errors that name them."""

from collections.abc import Iterable
from pathlib import Path

from passerby.errors import InputError


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").split("\n")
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
