"""Carries a pool's model to nodes that share no disk with the head."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from passerby.config.catalogue import SETTINGS_FILES, settings_folder
from passerby.config.detectors import Detector, Pool
from passerby.errors import InputError

Files = dict[str, bytes]
"""Contents, by a path such as `path/model.onnx`."""


def stamps(spec: Pool) -> list[tuple[int, int]]:
    """Differs once a file that the pool names has been rewritten."""
    found = []
    for path in _named(spec).values():
        with suppress(OSError):
            found.append((path.stat().st_size, path.stat().st_mtime_ns))
    return found


def packed(spec: Pool) -> Files:
    try:
        return {
            f"{key}/{each.name}": each.read_bytes()
            for key, path in _named(spec).items()
            for each in (path, *_companions(key, path))
        }
    except OSError as error:
        raise InputError(f"{error.filename}: it cannot be read ({error.strerror}).") from None


def unpacked(spec: Pool, files: Files) -> Pool:
    """Keeps the files in this node's cache, and gives the pool with its paths leading there."""
    digest = hashlib.blake2s(digest_size=12)
    for name, content in sorted(files.items()):
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    folder = platformdirs.user_cache_path("passerby") / "shipped" / digest.hexdigest()
    for name, content in files.items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{os.getpid()}")  # replicas of one pool start together
            partial.write_bytes(content)
            partial.replace(path)
    moved: dict[str, object] = {key: folder / key / path.name for key, path in _named(spec).items()}
    if "model" in moved and isinstance(spec, Detector):
        moved["model"] = f"{moved['model']}:{spec.model.rpartition(':')[2]}"
    return spec.model_copy(update=moved)


def _named(spec: Pool) -> dict[str, Path]:
    if not isinstance(spec, Detector):
        return {}
    source = spec.model.rpartition(":")[0]
    code = Path(source) if source.endswith(".py") else None
    named = {"model": code, "path": spec.path, "calibration": spec.calibration}
    return {key: path for key, path in named.items() if path}


def _companions(key: str, path: Path) -> list[Path]:
    """Returns the modules beside a class, and a model's external weights and Hugging Face
    settings."""
    if key == "model":
        return list(path.parent.glob("*.py"))
    beside = [path.with_name(path.name + ending) for ending in ("_data", ".data")]
    beside += [settings_folder(path) / name for name in SETTINGS_FILES]
    return [each for each in beside if key == "path" and each.is_file()]
