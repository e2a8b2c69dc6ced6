"""Tells whether two runs of `passerby detect` are about the same video."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from passerby.config.cameras import Camera
from passerby.storage.store import Store

SAMPLE_BYTES = 1 << 20


class Replays:
    """The videos of one run. A live site has none."""

    def __init__(self) -> None:
        self.fingerprints: dict[str, str] = {}
        self.begun: set[str] = set()
        """Cameras that have given results. A run that fails before that replaces nothing."""
        self._replaced: set[str] = set()

    def recognise(self, cameras: Mapping[str, Camera]) -> None:
        self.fingerprints = {name: fingerprint(camera.source) for name, camera in cameras.items()}

    def replace_earlier_runs(self, store: Store) -> None:
        """Call before each write."""
        for camera, recording in self.fingerprints.items():
            if camera in self.begun and camera not in self._replaced:
                store.forget_recording(camera, recording)
                self._replaced.add(camera)


def fingerprint(source: str) -> str:
    """Returns a digest that stays when a video is moved, and differs for other footage."""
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


def salts(cameras: Mapping[str, Camera]) -> dict[str, str]:
    """Returns what each camera's person ids are made from: the same for the same video, unless
    another of the cameras has it too."""
    seen: Counter[str] = Counter()
    found = {}
    for name, camera in cameras.items():
        seen[video := fingerprint(camera.source)] += 1
        found[name] = f"{video}/{seen[video]}"
    return found
