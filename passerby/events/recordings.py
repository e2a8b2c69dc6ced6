"""Tells whether two runs of `passerby detect` are about the same video."""

import hashlib
from pathlib import Path

SAMPLE_BYTES = 1 << 20


def fingerprint(source: str) -> str:
    """The same for a video that was moved, and different for new footage under an old name."""
    path = Path(source)
    files = sorted(p for p in path.iterdir() if p.is_file()) if path.is_dir() else [path]
    if not files or not files[0].is_file():
        return hashlib.sha256(source.encode()).hexdigest()[:16]
    digest = hashlib.sha256(str([file.stat().st_size for file in files]).encode())
    with files[0].open("rb") as first, files[-1].open("rb") as last:
        digest.update(first.read(SAMPLE_BYTES))
        last.seek(max(files[-1].stat().st_size - SAMPLE_BYTES, 0))
        digest.update(last.read(SAMPLE_BYTES))
    return digest.hexdigest()[:16]
