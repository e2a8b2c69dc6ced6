"""The msgpack encoding of what actors send each other: dataclasses, NumPy arrays, plain values."""

from functools import cache
from typing import Any, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")


def pack(message: object) -> bytes:
    return _ENCODER.encode(message)


def unpack(data: bytes, kind: type[T]) -> T:
    """Decodes a message, and checks that it is of that type. Arrays come back read-only."""
    message: T = _decoder(kind).decode(data)  # type: ignore[arg-type]
    return message


def _from_numpy(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{type(value).__name__} is not a message")


def _to_numpy(_kind: type, array: Any) -> object:
    dtype, shape, data = array
    return np.frombuffer(data, dtype).reshape(shape)


@cache
def _decoder(kind: type) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(kind, dec_hook=_to_numpy, strict=False)


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_from_numpy)
