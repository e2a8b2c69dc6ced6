"""Finds the parameter sets in H.264 and H.265 packets that are in Annex B form."""

CODECS = ("h264", "hevc")
_START = b"\0\0\1"


def parameter_sets(codec: str, data: bytes) -> bytes:
    """The VPS, SPS and PPS ahead of the first slice; nothing unless there is an SPS."""
    sps, others, slices = (7, (8,), range(1, 6)) if codec == "h264" else (33, (32, 34), range(32))
    units, complete = [], False
    start = data.find(_START)
    while 0 <= start < len(data) - len(_START):
        start += len(_START)
        unit_type = data[start] & 0x1F if codec == "h264" else data[start] >> 1 & 0x3F
        if unit_type in slices:
            break
        end = data.find(_START, start)
        if unit_type == sps or unit_type in others:
            units.append(b"\0" + _START + data[start : end if end > 0 else None].rstrip(b"\0"))
            complete |= unit_type == sps
        start = end
    return b"".join(units) if complete else b""
