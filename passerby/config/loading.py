"""Reads a topology from its file or from the command line, and explains each mistake."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from passerby.config import address
from passerby.config.topology import Conflict, Topology, suggestion
from passerby.config.typed_yaml import Document, Location, YamlError
from passerby.errors import InputError

MAX_FILE_BYTES = 1 << 20
DEFAULT_PATH = Path("topology.yaml")
_MAX_MISTAKES_SHOWN = 10
_OUTLINE_KEYS = ("name", "data_dir", "time_zone")
_CAUSES = {
    "missing": "is missing. Add it",
    "model_type": "should be a group of `key: value` lines, indented under it",
    "dict_type": "should be a group of `name: value` lines, indented under it, with no dashes",
    "tuple_type": "should be a list: [a, b], or lines that start with `- `",
    "string_type": "should be one value. If it starts with a bracket, put it in 'single quotes'",
    "float_parsing": "should be a number such as 2 or 0.5, with no unit and no comma",
    "int_parsing": "should be a whole number",
    "bool_parsing": "should be true or false",
}


def load_topology(path: Path) -> Topology:
    """Raises InputError with the line, the key and what to do. Paths come back absolute."""
    document = _document(path)
    return _validated(path, document, document.data)


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    """Returns something that differs once the file has been saved again."""
    with suppress(OSError):
        found = path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def load_outline(path: Path) -> Topology:
    """Loads only the site's name, folder, time zone and places, which needs no secret.

    Every camera's source is a stand-in.
    """
    document = _document(path, _OUTLINE_KEYS)
    site: Any = document.data
    outline = {key: site[key] for key in _OUTLINE_KEYS if key in site}
    outline["camera_defaults"] = _places(site.get("camera_defaults"))
    if isinstance(cameras := site.get("cameras"), dict):
        stand_in = {"source": "sim://empty"}
        outline["cameras"] = {name: _places(camera) | stand_in for name, camera in cameras.items()}
    return _validated(path, document, outline)


def _places(camera: Any) -> dict[str, Any]:
    keys = camera if isinstance(camera, dict) else {}
    return {key: keys[key] for key in ("zones", "lines") if key in keys}


def _document(path: Path, needed: Sequence[str] | None = None) -> Document:
    try:
        document = Document(_read(path), needed)
    except YamlError as error:
        raise InputError(_message(path, error.line, error.location, error.cause)) from None
    if not isinstance(document.data, dict):
        raise InputError(
            f"{path}: it has no `cameras:` section. `passerby init` writes an example."
        )
    return document


def _validated(path: Path, document: Document, site: Any) -> Topology:
    try:
        context = {"folder": path.absolute().parent}
        return Topology.model_validate(_without_blanks(site), context=context)
    except ValidationError as error:
        found = sorted(_mistakes(error.errors(), document), key=lambda m: document.line_of(m[0]))
    mistakes = [_message(path, document.line_of(at), at, cause) for at, cause in found]
    if (more := len(mistakes) - _MAX_MISTAKES_SHOWN) > 0:
        mistakes[_MAX_MISTAKES_SHOWN:] = [f"… and {more} more."]
    raise InputError("\n".join(mistakes))


def topology_path(arguments: Sequence[str]) -> Path | None:
    """Returns the file that `TOPOLOGY | SOURCE...` names, itself or by its folder; None for
    sources."""
    if not arguments:
        return DEFAULT_PATH
    if len(arguments) == 1 and _is_file(inside := Path(arguments[0], DEFAULT_PATH)):
        return inside
    files = [a for a in arguments if a.lower().endswith((".yaml", ".yml")) and "://" not in a]
    if files and len(arguments) > 1:
        raise InputError(f"{files[0]}: give one topology, or else only sources, but not both.")
    return Path(files[0]) if files else None


def topology_for(arguments: Sequence[str]) -> Topology:
    """Returns the site that `TOPOLOGY | SOURCE...` describes. With neither, ./topology.yaml."""
    if path := topology_path(arguments):
        return load_topology(path)
    sources = []
    for number, argument in enumerate(arguments, 1):
        try:
            source = address.normalise(argument, Path.cwd())
        except ValueError as error:
            raise InputError(f"source {number}: {error}.") from None
        if address.kind(source) == "file" and not Path(source).exists():
            raise InputError(f"{argument}: it does not exist. Check the path.")
        sources.append(source)
    try:
        return Topology.model_validate(
            {"cameras": dict(zip(_names(sources), sources, strict=True))}
        )
    except ValidationError as error:
        raise InputError(f"cameras: {cause_of(error.errors()[0])}.") from None


def _is_file(path: Path) -> bool:
    with suppress(OSError):  # an address may have a part that is too long for a file's name
        return path.is_file()
    return False


def _names(sources: list[str]) -> Iterator[str]:
    """Yields each file's stem, with its folder where stems collide, and a number if that is not
    enough."""
    stems = [_stem(source) for source in sources]
    uses = Counter(stems)
    taken: set[str] = set()
    for source, stem in zip(sources, stems, strict=True):
        if uses[stem] > 1 and address.kind(source) == "file":
            stem = f"{Path(source).resolve().parent.name}-{stem}"
        name, number = stem[-90:], 1
        while name in taken:
            number += 1
            name = f"{stem[-90:]}-{number}"
        taken.add(name)
        yield name


def _stem(source: str) -> str:
    match address.kind(source):
        case "file":
            return Path(source).resolve().name if Path(source).is_dir() else Path(source).stem
        case "simulated":
            return address.simulation(source)[0]
        case "webcam":
            return "webcam"
        case "network":
            return re.sub(r"^\w+://|:\d+$", "", address.shown(source)).replace("…", "camera")


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES >> 20} MB"
            raise InputError(f"{path}: it is over the limit of {limit} for a topology. Is it one?")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise InputError(f"{path}: it does not exist. `passerby init` writes one.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: it cannot be read: {error.strerror}.") from None


def _without_blanks(value: Any, location: Location = ()) -> Any:
    """A known key with nothing after it is as good as absent. A blank name is still a mistake."""
    if isinstance(value, list):
        return [_without_blanks(item, (*location, i)) for i, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if location[:2] == ("viewer", "tokens") and len(location) == 3 and "cameras" in value:
        return value | {"cameras": value["cameras"] or []}  # absent would grant every camera
    known = _keys_at(location)
    clears_default = location[:1] == ("cameras",)
    return {
        key: _without_blanks(item, (*location, key))
        for key, item in value.items()
        if item is not None or key not in known or (clears_default and known[key] is None)
    }


def _mistakes(errors: list[ErrorDetails], document: Document) -> Iterator[tuple[Location, str]]:
    """Leaves out the errors that only follow from another."""
    places = {error["loc"] for error in errors}
    misspelt = {error["loc"][:-1] for error in errors if error["type"] == "extra_forbidden"}
    for error in errors:
        location = tuple(part for part in error["loc"] if part != "[key]")
        if isinstance(conflict := error.get("ctx", {}).get("error"), Conflict):
            location += conflict.location
        inherited = location[:1] == ("cameras",) and ("camera_defaults", *location[2:]) in places
        if inherited and location not in document.lines:
            continue
        if error["type"] == "missing" and location[:-1] in misspelt:
            continue
        if error["type"] == "too_short" and any(
            p[: len(location)] == location != p for p in places
        ):
            continue
        yield location, cause_of(error)


def cause_of(error: ErrorDetails) -> str:
    """Puts Pydantic's finding in a user's words, and never includes the value."""
    kind, details = error["type"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return _unknown_key(error["loc"])
    if kind == "value_error":
        return str(details["error"])
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", details["expected"])
        return f"should be {details['expected']}{suggestion(str(error['input']), choices)}"
    if kind == "too_long":
        return f"is over the limit of {details['max_length']:,} entries. Remove some"
    if kind == "too_short":
        return f"needs at least {details['min_length']}, and has {details['actual_length']}"
    if kind == "string_pattern_mismatch" and error["loc"][-1] == "[key]":
        return "a name cannot hold a line break or control character"
    if error["input"] is None:
        return "is empty. Fill it in or remove it"
    return _CAUSES.get(kind) or re.sub(r"^(Input|String|Value) ", "", error["msg"])


def _unknown_key(location: Location) -> str:
    key, known = str(location[-1]), list(_keys_at(location[:-1]))
    if any(key in _keys_at(location[:depth]) for depth in range(len(location) - 1)):
        return "is not a key here. Indent it less"
    if near := suggestion(key, known):
        return f"is not a key{near}"
    return f"is not a key here. Check its indentation; the keys are {', '.join(known)}"


def _keys_at(location: Location) -> dict[str, Any]:
    """Returns the keys of the section at a location, with their defaults; none if it holds
    names."""
    annotation: Any = Topology
    for part in location:
        if section := _section(annotation):
            field = section.model_fields.get(str(part))
            annotation = field.annotation if field else None
        else:  # a dict's values or a tuple's items
            inner = [a for a in get_args(annotation) if a is not Ellipsis]
            annotation = inner[-1] if inner else None
    section = _section(annotation)
    fields = section.model_fields if section else {}
    return {field.alias or name: field.default for name, field in fields.items()}


def _section(annotation: Any) -> type[BaseModel] | None:
    optional = type(None) in get_args(annotation)
    for option in get_args(annotation) if optional else (annotation,):
        if isinstance(option, type) and issubclass(option, BaseModel):
            return option
    return None


def _message(path: Path, line: int, location: Location, cause: str) -> str:
    parts = [f"[{part}]" if isinstance(part, int) else f".{part}" for part in location]
    key = "".join(parts).lstrip(".")
    stop = "" if cause.endswith((".", "?", "…")) else "."
    return f"{path}:{line}: {key}{': ' if key else ''}{cause}{stop}"
