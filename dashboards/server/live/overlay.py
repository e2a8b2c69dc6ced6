"""The lines of JSON from which the page draws its overlay."""

import base64
import json
import time
from collections.abc import Sequence

import numpy as np

from dashboards.server.live.playout import Stamped
from passerby.messages.records import Layers, Patch, Record

MAX_PATCH_SIDE = 64
"""Pixels. The page scales a patch smoothly, and a data channel's bytes are dear."""


def stamps_line(camera: str, frames: Sequence[Stamped], now_s: float) -> str:
    """Tells the page, ahead of the frames, each one's pts, and when it is live and arrived."""
    steady_s = now_s - time.time()
    stamps = [
        (f.stamp, *(round(s, 3) for s in (f.packet.pts_s, f.cue.due_s, f.packet.time_s + steady_s)))
        for f in frames
    ]
    return to_line({"camera": camera, "stamps": stamps, "sent_s": round(now_s, 3)})


def record_line(record: Record, layers: bool) -> str:
    fields = record.as_dict()
    for shown, person in zip(fields["people"], record.people, strict=True):
        shown["fused"] = round(person.fused, 3)
    if layers and record.layers:
        fields["layers"] = _layers_as_dict(record.layers)
    return to_line(fields)


def to_line(fields: dict[str, object]) -> str:
    return json.dumps(fields, separators=(",", ":"))


def _layers_as_dict(layers: Layers) -> dict[str, object]:
    experts = {
        name: np.column_stack([found.boxes, found.scores]).astype(float).round(2).tolist()
        for name, found in layers.experts.items()
    }
    return {
        "experts": experts,
        "crops": layers.crops.astype(int).tolist(),
        "segmentation": [_patch_as_dict(p) for p in layers.segmentation if p.confidence.size],
    }


def _patch_as_dict(patch: Patch) -> dict[str, object]:
    sides = patch.confidence.shape
    rows, columns = (_spread(min(side, MAX_PATCH_SIDE), side) for side in sides)
    small = patch.confidence[np.ix_(rows, columns)].astype(np.uint8)
    return {
        "region": [round(float(value), 1) for value in patch.region],
        "width": len(columns),
        "confidence": base64.b64encode(small.tobytes()).decode(),
    }


def _spread(count: int, side: int) -> list[int]:
    return [int((index + 0.5) * side / count) for index in range(count)]
