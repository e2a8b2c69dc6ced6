"""The peer to beat: the YOLO script that anyone would write.

PyAV decodes every frame on one thread. Five a second go whole, letterboxed to 416×416, through
YOLOX-nano on ONNX Runtime with one thread, and then through NMS at 0.45. It uses no Passerby code.

    python benchmarks/plain_script.py VIDEO yolox_nano.onnx > found.txt
"""

import math
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it counts only before the import
import onnxruntime

SIDE = 416
STRIDES = (8, 16, 32)
MIN_SCORE = 0.05


class PlainScript:
    def __init__(self, model: Path) -> None:
        cv2.setNumThreads(1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        cells = [(x, y, s) for s in STRIDES for y in range(SIDE // s) for x in range(SIDE // s)]
        self._cells = np.array(cells, np.float32)

    def detect(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Boxes as x, y, width and height, and their scores."""
        scale = SIDE / max(image.shape[:2])
        small = cv2.resize(image, None, fx=scale, fy=scale)
        square = np.full((SIDE, SIDE, 3), 114, np.uint8)
        square[: small.shape[0], : small.shape[1]] = small
        feed = {self._session.get_inputs()[0].name: square.transpose(2, 0, 1)[None].astype("f4")}
        raw = self._session.run(None, feed)[0][0]
        scores = raw[:, 4] * raw[:, 5]
        raw, cells, scores = (each[scores > MIN_SCORE] for each in (raw, self._cells, scores))
        sizes = np.exp(raw[:, 2:4]) * cells[:, 2:]
        boxes = np.hstack([(raw[:, :2] + cells[:, :2]) * cells[:, 2:] - sizes / 2, sizes]) / scale
        kept = list(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), MIN_SCORE, 0.45))
        return boxes[kept], scores[kept]

    def watch(
        self, video: Path, fps: float = 5, *, live: bool = False
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """The number, from 0, the boxes and the scores of each analysed frame.

        With `live`, frames come at their own pace, as from a camera.
        """
        with av.open(video) as container:
            stream = container.streams.video[0]
            stream.thread_count = 1
            slot, started_s = -1, time.monotonic()
            for index, frame in enumerate(container.decode(stream)):
                if live:
                    time.sleep(max(0, started_s + frame.time - time.monotonic()))
                if (now := math.floor(frame.time * fps + 1e-6)) != slot:
                    slot = now
                    yield index, *self.detect(frame.to_ndarray(format="bgr24", threads=1))


if __name__ == "__main__":
    for index, boxes, scores in PlainScript(Path(sys.argv[2])).watch(Path(sys.argv[1])):
        for (x, y, width, height), score in zip(boxes, scores, strict=True):
            print(f"{index + 1},-1,{x:.1f},{y:.1f},{width:.1f},{height:.1f},{score:.4f},-1,-1,-1")
