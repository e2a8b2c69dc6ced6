"""The folder of downloaded models. Nothing is downloaded unless the user named it."""

import os
import shutil
import tempfile
from pathlib import Path

import platformdirs

from passerby.config.catalogue import CATALOGUE, canonical, kind_of
from passerby.config.detectors import Detector
from passerby.config.topology import Topology
from passerby.errors import InputError

MODEL_FILE = "model.onnx"


def store_folder() -> Path:
    chosen = os.environ.get("PASSERBY_MODELS")
    default = platformdirs.user_cache_path("passerby") / "models"
    return Path(chosen).expanduser().absolute() if chosen else default


def is_downloadable(model: str) -> bool:
    kind = kind_of(model)
    return kind == "repository" or (
        kind == "catalogue" and not CATALOGUE[canonical(model)].included
    )


def _folder_of(model: str) -> Path:
    if not is_downloadable(model):
        raise InputError(
            f"{model} is not a model that is downloaded. `passerby models` lists those that are."
        )
    return store_folder() / canonical(model).replace("/", "--")


def stored_path(model: str, file: str | None = None) -> Path:
    """Returns where a model is, or would be.

    Each chosen `file` of a repository has a folder of its own.
    """
    return _folder_of(model) / (file or "default").replace("/", "--").lstrip(".") / MODEL_FILE


def stored_models() -> dict[str, int]:
    """Returns the bytes that each downloaded model takes."""
    sizes: dict[str, int] = {}
    for path in sorted(store_folder().glob(f"[!.]*/*/{MODEL_FILE}")):
        name = path.parent.parent.name.replace("--", "/")
        sizes[name] = sizes.get(name, 0) + path.stat().st_size
    return sizes


def download(model: str, file: str | None = None) -> Path:
    """Brings a model into the store, whole or not at all, unless it is there."""
    from passerby.experts import downloads  # most runs download nothing

    path, name = stored_path(model, file), canonical(model)
    if path.exists():
        return path
    entry = CATALOGUE.get(name)
    try:
        store_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=store_folder()) as scratch:
            target = Path(scratch) / "model" / MODEL_FILE
            target.parent.mkdir()
            if entry is None:
                downloads.from_hub(name, target, file)
            elif entry.repository:
                downloads.from_hub(entry.repository, target, file, entry.sha256)
            else:
                downloads.from_address(name, entry, target)
            path.parent.mkdir(parents=True, exist_ok=True)
            for each in sorted(target.parent.iterdir(), key=lambda each: each == target):
                each.replace(path.parent / each.name)  # the model last: it marks the folder whole
    except OSError as error:
        raise InputError(
            f"{name}: it cannot be stored in {store_folder()} ({error.strerror}). "
            "Make room there, or name another folder in PASSERBY_MODELS."
        ) from error
    return path


def remove(model: str) -> None:
    folder = _folder_of(model)
    if not folder.exists():
        raise InputError(f"{model} is not downloaded. `passerby models` lists what is.")
    shutil.rmtree(folder)


def _file_in(folder: Path, file: str | None) -> Path:
    if file:
        return folder / file
    found = sorted([*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")])
    usual = [path for path in found if path.name == MODEL_FILE] or found
    if len(usual) != 1:
        held = ", ".join(path.name for path in found) or "no .onnx file"
        raise InputError(f"{folder} holds {held}. Give the path of one ONNX file.")
    return usual[0]


def model_file(spec: Detector) -> Path:
    """Returns the ONNX file that a detector names, which must be on this machine already."""
    file = spec.options.get("file")
    if spec.path is None and is_downloadable(spec.model):
        path = stored_path(spec.model, file)
        if not path.exists():
            raise InputError(
                f"{spec.model} is not downloaded. Run `passerby models download {spec.model}`, "
                "or give its ONNX file as `path:`."
            )
        return path
    path = spec.path or Path(spec.model)
    if path.is_dir():
        path = _file_in(path, file)
    if path.suffix in (".pt", ".pth"):
        raise InputError(f"{path} is a PyTorch file. Export it to ONNX and give that file.")
    if not path.is_file():
        raise InputError(f"{path}: there is no such model file. Check the path.")
    return path


def fetch(spec: Detector) -> Detector:
    """Downloads what a detector names, if it must, and returns it with the file as its `path`.

    This is done before a pool starts, so that replicas never download.
    """
    if spec.path is None and is_downloadable(spec.model):
        download(spec.model, spec.options.get("file"))
    elif spec.path is None and kind_of(spec.model) != "path":
        return spec
    return spec.model_copy(update={"path": model_file(spec).absolute()})


def with_model_files(topology: Topology) -> Topology:
    """Returns the topology with every model's file on this machine."""
    detectors = {name: fetch(spec) for name, spec in topology.detectors.items()}
    return topology.model_copy(update={"detectors": detectors})
