"""Generic objectness, the baseline for personness: BING's shapes, trained on objects of all kinds.

The photographs label only people, so YOLOX-nano labels the objects.
"""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.papers.cache import cached, sources
from passerby.attention.personness import Weights
from passerby.config.detectors import Pool
from passerby.detections import Boxes, Image, as_boxes
from passerby.experts import decoders
from passerby.experts.runtime import OnnxSession, pad
from training.personness import Example, train
from training.stills import read_stills

_SIDE_PX = 416
_PHOTOGRAPHS = 1000
_SURE = 0.4
_SHAPES = tuple((16 << across, 16 << down) for across in range(6) for down in range(6))


def _objects(session: OnnxSession, picture: Image) -> Boxes:
    square = pad(picture, _SIDE_PX, _SIDE_PX).transpose(2, 0, 1)[None].astype(np.float32)
    (rows,) = session.run({next(iter(session.inputs)): square})
    rows[..., 5] = rows[..., 5:].max(axis=-1)  # any class stands in for the first
    found = decoders.yolox([rows], (_SIDE_PX, _SIDE_PX), 0)
    return found[found.scores >= _SURE].suppress(0.45).boxes


def objectness(stills: Path, yolox: Path) -> Weights:
    def learn() -> Weights:
        session, examples = OnnxSession(yolox, Pool()), []
        photographs = read_stills(stills, held_out=False)
        for still in photographs[:: max(len(photographs) // _PHOTOGRAPHS, 1)]:
            scale = min(1, _SIDE_PX / max(still.picture.shape))
            picture = cv2.resize(still.picture, None, fx=scale, fy=scale)
            if len(objects := _objects(session, picture)):
                examples.append(Example(picture, objects, as_boxes([])))
        return train(examples, _SHAPES, skin=False)

    code = sources("training/personness.py", "passerby/attention/personness_windows.py")
    return cached("objectness", [stills / "labels.jsonl", yolox, Path(__file__), *code], learn)
