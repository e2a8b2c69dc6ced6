"""`passerby init`: writes a commented topology that runs as it is, and its JSON Schema."""

import json
import shlex
from importlib.resources import files
from pathlib import Path

from passerby.config.loading import DEFAULT_PATH
from passerby.config.schema import topology_schema
from passerby.errors import InputError

SCHEMA_NAME = "topology.schema.json"


def init(path: Path = DEFAULT_PATH) -> None:
    """Writes an example topology, and never replaces one. `path` may be a folder."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        path /= DEFAULT_PATH
    if path.exists():
        raise InputError(f"{path} already exists. Edit it, or name another file.")
    template = files("passerby.commands").joinpath("init.yaml").read_text(encoding="utf-8")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name(SCHEMA_NAME).write_text(json.dumps(topology_schema(), indent=2) + "\n")
        path.write_text(template.replace(f" {DEFAULT_PATH} ", f" {path.name} "), encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{path}: it cannot be written ({error.strerror}). Name another."
        ) from None
    print(f"Wrote {path}, and {SCHEMA_NAME} for your editor's completion.")
    print(f"Next: passerby run {shlex.quote(str(path))}")
