"""Keeps slow results until one of the files that they came from changes."""

import hashlib
import pickle
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "build" / "papers"


def sources(*patterns: str) -> list[Path]:
    found = {pattern: sorted(ROOT.glob(pattern)) for pattern in patterns}
    if gone := [pattern for pattern, paths in found.items() if not paths]:
        raise FileNotFoundError(f"nothing matches {gone}, so the cache could go stale")
    return [path for paths in found.values() for path in paths]


def cached(name: str, files: Iterable[Path], make: Callable[[], T]) -> T:
    checksum = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    path = FOLDER / f"{name}-{checksum[:16]}.pickle"
    if not path.exists():
        made = pickle.dumps(make())
        FOLDER.mkdir(parents=True, exist_ok=True)
        path.write_bytes(made)
    result: T = pickle.loads(path.read_bytes())
    return result
