"""Brings a model from a web address or from a Hugging Face repository."""

import hashlib
import http.client
import json
import os
import urllib.request
from pathlib import Path

from rich import progress
from rich.console import Console

from passerby.config.catalogue import SETTINGS_FILES, Entry
from passerby.errors import InputError

TIMEOUT_S = 30
CHUNK_BYTES = 1 << 16
USUAL_FILES = ("onnx/model.onnx", "model.onnx")
WEIGHTS_FILE = "model.safetensors"


def _verify(name: str, path: Path, sha256: str | None) -> None:
    with path.open("rb") as file:
        if sha256 and hashlib.file_digest(file, "sha256").hexdigest() != sha256:
            raise InputError(
                f"{name}: the download does not match its checksum, and was discarded. "
                "Try again, or give an ONNX file of your own as `path:`."
            )


def from_address(name: str, entry: Entry, target: Path) -> None:
    assert entry.url
    columns = (progress.TextColumn(name), progress.BarColumn(), progress.DownloadColumn())
    with (
        target.open("wb") as file,
        progress.Progress(*columns, console=Console(stderr=True)) as bar,
    ):
        task = bar.add_task(name, total=entry.size_bytes)
        try:
            with urllib.request.urlopen(entry.url, timeout=TIMEOUT_S) as response:
                while file.tell() <= entry.size_bytes and (chunk := response.read(CHUNK_BYTES)):
                    bar.advance(task, file.write(chunk))
        except (OSError, http.client.HTTPException) as error:
            raise InputError(
                f"{name}: the download failed ({error}). Try again, or fetch {entry.url} "
                "another way and give the file as `path:`."
            ) from error
    _verify(name, target, entry.sha256)


def _hub_file(repository: str, file: str, folder: Path) -> Path | None:
    """Downloads one file, or gives None if the repository has no such file."""
    from huggingface_hub import errors, hf_hub_download

    try:
        endpoint = os.environ.get("HF_ENDPOINT")
        return Path(hf_hub_download(repository, file, local_dir=folder, endpoint=endpoint))
    except errors.RemoteEntryNotFoundError:
        return None
    except (
        Exception
    ) as error:  # the client's own errors, and those of whichever HTTP library it uses
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(
            f"{repository}: Hugging Face did not give {file} ({cause}). Check the name and the "
            "connection, set HF_TOKEN if it is private, or give an ONNX file as `path:`."
        ) from error


def _convert_detr(repository: str, folder: Path, target: Path, sha256: str | None) -> None:
    try:
        from safetensors.numpy import load_file
    except ImportError as error:
        raise InputError(
            f"{repository} has to be converted to ONNX, which needs an optional extra. "
            "Run `pip install 'passerby[convert]'`."
        ) from error
    from passerby.experts.detr_conversion import detr_to_onnx

    weights = _hub_file(repository, WEIGHTS_FILE, folder)
    if weights is None:
        raise InputError(f"{repository} has no {WEIGHTS_FILE}. Give an ONNX export as `path:`.")
    _verify(repository, weights, sha256)
    try:
        target.write_bytes(detr_to_onnx(load_file(weights)).SerializeToString())
    except KeyError as error:
        raise InputError(
            f"{repository} is not laid out like facebook/detr-resnet-50 (it lacks {error}). "
            "Export it to ONNX with Optimum and give that file as `path:`."
        ) from error


def _is_plain_detr(config: Path) -> bool:
    settings = json.loads(config.read_text("utf-8-sig")) if config.exists() else {}
    return settings.get("model_type") == "detr" and not settings.get("dilation")


def from_hub(repository: str, target: Path, file: str | None, sha256: str | None = None) -> None:
    """Writes the repository's ONNX file, or its DETR converted, with its settings beside it."""
    folder = target.parent.with_name("hub")
    for name in SETTINGS_FILES:
        if settings := _hub_file(repository, name, folder):
            settings.replace(target.with_name(name))
    # A checksum in the catalogue is that of the weights, so no other file may stand in for them.
    for name in (file,) if file else () if sha256 else USUAL_FILES:
        if model := _hub_file(repository, name, folder):
            model.replace(target)
            return
    if file or not _is_plain_detr(target.with_name("config.json")):
        raise InputError(
            f"{repository} has no {file or ' or '.join(USUAL_FILES)}. Name its ONNX file with "
            "`options: {file: NAME}`, or choose a repository that has an ONNX export."
        )
    _convert_detr(repository, folder, target, sha256)
