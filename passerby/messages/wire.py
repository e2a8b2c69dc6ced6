"""The msgpack encoding of what actors send each other."""

from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

import msgpack
import numpy as np

from passerby.detections import Detections

T = TypeVar("T")

_TAG = "\0"  # a key that no camera, zone or pool can be called
_TYPES: dict[str, type] = {"Detections": Detections}


@dataclass_transform(frozen_default=True)
def message(cls: type[T]) -> type[T]:
    """Makes a frozen dataclass that can be packed. Its sequences must be tuples."""
    _TYPES[cls.__name__] = dataclass(frozen=True)(cls)
    return cls


def pack(value: object) -> bytes:
    """Encodes messages, NumPy arrays and plain values, nested in any way."""
    packed: bytes = msgpack.packb(value, default=_flatten)
    return packed


def unpack(data: bytes) -> Any:
    """Decodes `pack`'s result. Arrays come back read-only, and lists as tuples."""
    return msgpack.unpackb(data, object_hook=_rebuild, use_list=False, strict_map_key=False)


def _flatten(value: object) -> object:
    if isinstance(value, np.ndarray):
        return {_TAG: ("", value.dtype.str, value.shape, value.tobytes())}
    if isinstance(value, np.generic):
        return value.item()
    name = type(value).__name__
    if name not in _TYPES:
        raise TypeError(f"{name} is not a message")
    return {_TAG: (name, *(getattr(value, field) for field in value.__match_args__))}  # type: ignore[attr-defined]


def _rebuild(mapping: dict[Any, Any]) -> object:
    if _TAG not in mapping:
        return mapping
    name, *values = mapping[_TAG]
    if name:
        return _TYPES[name](*values)
    dtype, shape, data = values
    return np.frombuffer(data, dtype).reshape(shape)
