"""The models that Passerby knows by name, and what else a `model:` value can be."""

import difflib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from passerby.config.section import resolve
from passerby.errors import InputError


@dataclass(frozen=True)
class Entry:
    summary: str
    licence: str = "Apache-2.0"
    url: str | None = None
    repository: str | None = None
    sha256: str | None = None
    """The digest of the file at `url`, or of the repository's weights."""
    size_bytes: int = 0

    @property
    def included(self) -> bool:
        return not (self.url or self.repository)


VERIFIER = "verifier"

CATALOGUE = {
    "builtin": Entry("Small net that finds people; the default"),
    VERIFIER: Entry("DINOv2, which judges the others' boxes; the default on doubt"),
    "silhouette": Entry("Shape of moving blobs; no net"),
    "hog": Entry("Gradient histograms and a linear SVM"),
    "parts": Entry("Star model on head, trunk and legs"),
    "yolox-nano": Entry(
        "General detector by Megvii; a cheap second opinion",
        url="https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx",
        sha256="c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
        size_bytes=3_659_407,
    ),
    "detr-resnet-50": Entry(
        "Transformer by Meta; a strong, slow second opinion",
        repository="facebook/detr-resnet-50",
        sha256="830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
        size_bytes=166_587_896,
    ),
}

SETTINGS_FILES = ("config.json", "preprocessor_config.json")
"""Those of a Hugging Face export."""

Kind = Literal["catalogue", "class", "path", "repository"]

_CLASS = re.compile(r"(.+\.py|[A-Za-z_][\w.]*):[A-Za-z_]\w*")
_REPOSITORY = re.compile(r"\w[\w-]*/\w[\w.-]*", re.ASCII)


def canonical(model: str) -> str:
    """Returns the catalogue's name for a model that it holds, however that was spelt."""
    spelt = model.strip().lower().replace("_", "-")
    named = (name for name, entry in CATALOGUE.items() if spelt in (name, entry.repository))
    return next(named, model)


def kind_of(model: str, folder: Path = Path()) -> Kind:
    """Returns what a `model:` value names. A relative path is looked for in `folder`."""
    if model in CATALOGUE:
        return "catalogue"
    if _CLASS.fullmatch(model):
        return "class"
    try:
        path = resolve(model, folder)
    except ValueError as error:
        raise InputError(f"model: it {error}.") from None
    if model and (path.exists() or path.suffix in (".onnx", ".pt", ".pth")):
        return "path"
    if canonical(model) in CATALOGUE:
        return "catalogue"
    # `models/mine` beside a folder `models` is a slip of the hand, not a reason to call the hub.
    if _REPOSITORY.fullmatch(model) and not path.parent.is_dir():
        return "repository"
    if "://" in model:
        raise InputError("model: an address is not read. Download the file and give its path.")
    if "/" in model:
        return "path"
    nearest = difflib.get_close_matches(model.lower(), CATALOGUE, 1, 0.5)
    raise InputError(
        f"There is no model called {model!r}. "
        + (f"Did you mean {nearest[0]}? " if nearest else "")
        + f"Give one of {', '.join(CATALOGUE)}, an ONNX file, a Hugging Face repository "
        "(owner/name) or a class (file.py:Class)."
    )


def settings_folder(model: Path) -> Path:
    """Returns where a Hugging Face export's settings lie: beside the model, or beside its
    `onnx/`."""
    return model.parent.parent if model.parent.name == "onnx" else model.parent


def expert_name(model: str) -> str:
    """Returns a short name for a model: its pool's under `--model`, and its key in a calibration
    file."""
    if canonical(model) in CATALOGUE:
        return canonical(model)
    if _CLASS.fullmatch(model):
        return model.rpartition(":")[2]
    path = Path(model)
    names = [path.name.removesuffix(".onnx"), *reversed(path.parent.parts)]
    return next((name for name in names if name not in ("model", "onnx", "/")), names[0])
