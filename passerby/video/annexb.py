"""Reads the headers of H.264 and H.265 packets that are in Annex B form."""

from collections.abc import Iterator

CODECS = ("h264", "hevc")
_START = b"\0\0\1"
_SLICES = {"h264": range(1, 6), "hevc": range(32)}
_SPS = {"h264": 7, "hevc": 33}
_SETS = {"h264": (7, 8), "hevc": (32, 33, 34)}
_H264_IDR = 5
_H264_B_SLICE = ("1010", "100111")
"""The first bits of a slice's header: macroblock 0, then type 1 or 6, as Exp-Golomb codes."""


def parameter_sets(codec: str, data: bytes) -> bytes:
    """Returns the VPS, SPS and PPS ahead of the first slice; nothing unless there is an SPS."""
    units = dict.fromkeys(_headers(codec, data)) if codec in CODECS else {}
    if all(kind != _SPS[codec] for kind, _ in units):
        return b""
    return b"".join(b"\0" + _START + unit for kind, unit in units if kind in _SETS[codec])


def starts_afresh(codec: str, keyframe: bytes) -> bool:
    """Whether nothing after a keyframe needs what came before. Not so with intra refresh."""
    return codec != "h264" or any(kind == _H264_IDR for kind, _ in _headers(codec, keyframe))


def is_h264_b_frame(data: bytes) -> bool:
    heads = (unit[1:] for kind, unit in _headers("h264", data) if kind in _SLICES["h264"])
    return any(f"{byte:08b}".startswith(_H264_B_SLICE) for head in heads for byte in head)


def _headers(codec: str, data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields the type and bytes of each unit, ending with the first two bytes of the first
    slice."""
    start = data.find(_START)
    while 0 <= start < len(data) - len(_START):
        start += len(_START)
        kind = data[start] & 0x1F if codec == "h264" else data[start] >> 1 & 0x3F
        if kind in _SLICES[codec]:
            yield kind, data[start : start + 2]
            return
        end = data.find(_START, start)
        yield kind, data[start : end if end > 0 else None].rstrip(b"\0")
        start = end
