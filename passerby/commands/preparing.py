"""Checks the outputs of `run` and `detect` before Ray starts, while a mistake is still cheap."""

import os
from pathlib import Path

from passerby.config.topology import Topology
from passerby.errors import InputError


def writable(path: Path, option: str, topology: Topology, topology_path: Path | None) -> Path:
    """Returns the absolute form of an output's path, if writing there is possible and destroys no
    input."""
    inputs = [camera.source for camera in topology.cameras.values()]
    inputs += [str(spec.path) for spec in topology.detectors.values()] + [str(topology_path)]
    path = Path(os.path.realpath(path)) if path.is_file() else path.absolute()
    if path.is_dir():
        raise InputError(f"{option}: {path} is a folder. Name a file.")
    if path.exists() and any(os.path.exists(each) and path.samefile(each) for each in inputs):  # noqa: PTH110
        raise InputError(f"{option}: {path} is one of the inputs. Name another file.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{option}: cannot make {path.parent} ({error.strerror}).") from None
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{option}: you may not write {path}. Name another file.")
    return path
