"""Saves edited zones, lines, masks and floor points in topology.yaml."""

import codecs
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from passerby.config import splice
from passerby.config.cameras import Camera
from passerby.config.floor import Floor
from passerby.config.loading import load_topology
from passerby.config.places import Line, Mask, Zone
from passerby.config.section import Name, Section
from passerby.config.yaml_nodes import Location
from passerby.errors import InputError


class Places(Section):
    zones: dict[Name, Zone | None] = Field({}, max_length=200)
    lines: dict[Name, Line | None] = Field({}, max_length=200)
    masks: dict[Name, Mask | None] = Field({}, max_length=200)


class PlaceEdits(Places):
    """Each name is added or replaced, or removed if it is null. The rest stay as they are."""

    floor: Floor | None = None
    """Replaces all of the camera's `floor` points, if it is given."""
    was: Places = Field(default_factory=Places)
    """What the editor last saw under these names; null for one that was free."""


class PlaceChange(NamedTuple):
    camera: str
    edits: PlaceEdits


def save_places(path: Path, camera: str, edits: PlaceEdits) -> None:
    """Replaces the file in one step, once the new text is seen to mean just what was asked."""
    path = path.resolve()
    before = load_topology(path)
    if camera not in before.cameras:
        raise InputError(f"{path}: it no longer has a camera {camera!r}. Reload the page.")
    _require_as_seen(before.cameras[camera], edits.was)
    original = path.read_bytes()
    text, location = original.decode("utf-8-sig").replace("\r\n", "\n"), ("cameras", camera)
    expected = before.model_dump()
    by_hand = f"{path}: {camera!r} shares its keys through an anchor or variable. Edit it by hand."
    try:
        for kind in Places.model_fields:
            old = getattr(before.cameras[camera], kind)
            new = {name: place for name, place in (old | getattr(edits, kind)).items() if place}
            expected["cameras"][camera][kind] = {name: p.model_dump() for name, p in new.items()}
            if _written(old) != _written(new):
                text = splice.as_mapping(text, location, "source")
                text = _change_places(text, (*location, kind), _written(old), _written(new))
        if edits.floor is not None and edits.floor != before.cameras[camera].floor:
            expected["cameras"][camera]["floor"] = edits.floor
            was, now = ([*map(list, at)] for at in (before.cameras[camera].floor, edits.floor))
            text = splice.change(
                splice.as_mapping(text, location, "source"), (*location, "floor"), was, now
            )
    except KeyError:
        raise InputError(by_hand) from None
    data = (text.replace("\n", "\r\n") if b"\r\n" in original else text).encode()
    bom = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    try:
        is_saved = _replace_if(path, bom + data, expected)
    except OSError as error:
        raise InputError(
            f"{path}: it cannot be replaced ({error.strerror}). Make it and its folder writable."
        ) from error
    if not is_saved:
        raise InputError(by_hand)


def _require_as_seen(camera: Camera, seen: Places) -> None:
    for kind, places in seen:
        for name, place in places.items():
            if getattr(camera, kind).get(name) != place:
                raise InputError(
                    f"Not saved. Someone else has {'changed' if place else 'added'} {name} since "
                    "you began. Give yours another name, or cancel and edit again."
                )


def _change_places(text: str, location: Location, old: dict[str, Any], new: dict[str, Any]) -> str:
    """A new place that has corners of a removed one is that one renamed, and keeps its comments."""
    for name in [name for name in new if name not in old]:
        shared = {
            gone: sum(point in new[name]["points"] for point in place["points"])
            for gone, place in old.items()
            if gone not in new
        }
        if any(shared.values()):
            former = max(shared, key=shared.__getitem__)
            with suppress(KeyError):  # An inherited place is written out anew.
                text = splice.rename(text, (*location, former), name)
                old[name] = old.pop(former)
    return splice.change(text, location, old, new)


def _written(places: dict[str, Section]) -> dict[str, Any]:
    return {name: p.model_dump(mode="json", exclude_defaults=True) for name, p in places.items()}


def _replace_if(path: Path, data: bytes, expected: dict[str, Any]) -> bool:
    if not os.access(path, os.W_OK):
        raise PermissionError(0, "it is read-only")
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        try:
            topology = load_topology(draft)
        except InputError as error:  # such as a removed zone that `notify` still names
            raise InputError(f"Not saved. {str(error).replace(name, path.name)}") from None
        if topology.model_dump() != expected:
            return False
        shutil.copymode(path, draft)
        with suppress(PermissionError):
            os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        draft.replace(path)
        return True
    finally:
        draft.unlink(missing_ok=True)
