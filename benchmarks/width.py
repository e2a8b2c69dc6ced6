"""How the analysis's cost grows with the picture, the codec and the crowd. No Ray.

    python -m benchmarks.width

The people are drawn figures, so the counts show that nobody is dropped, not how accurate it is.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from passerby import Camera, Recording, Topology, analyse
from passerby.pipeline.replay import BATCH_FRAMES
from passerby.simulation.figures import POSES, Outfit, sprite
from passerby.simulation.scenes import Figure, Scene
from tests.video.clips import write

FPS, SECONDS = 5, 10
FIRST, LAST = 3 * BATCH_FRAMES - 1, 5 * BATCH_FRAMES - 1  # records come a batch at a time
CASES = [(360, 5, "libx264"), (1080, 5, "libx264"), (2160, 5, "libx264"), (1080, 5, "libx265")]
CASES += [(1080, people, "libx264") for people in (1, 20, 200)]
OUTFITS = [Outfit((52, 50, 176), (84, 58, 42)), Outfit((92, 56, 36), (62, 60, 60))]


class Marcher:
    """One of a grid of people who all walk to the right."""

    def __init__(self, number: int, count: int, height: int) -> None:
        self._outfit, self._height_px = OUTFITS[number % 2], height / 13
        place = number * 200 // count
        self._start = np.array([0.04 + place % 20 * 0.075, 0.095 + place // 20 * 0.097]) * height

    def figure(self, time_s: float) -> Figure:
        feet = self._start + np.array([0.5 * self._height_px * time_s, 0])
        pose = round(time_s * 10) % POSES
        return Figure(sprite(self._outfit, 50, pose), tuple(feet), self._height_px)


def film(path: Path, height: int, people: int, codec: str, seconds: int = SECONDS) -> Path:
    texture = np.random.default_rng(0).integers(150, 180, (18, 32, 3), np.uint8)
    ground = cv2.resize(texture, (height * 16 // 9, height))
    scene = Scene(lambda: ground, tuple(Marcher(n, people, height) for n in range(people)))
    return write(path, [scene.draw(ground, n / FPS) for n in range(FPS * seconds)], FPS, codec)


def main() -> None:
    cv2.setNumThreads(1)
    topology = Topology(cameras={"any": {"source": "sim://empty"}})
    print("| Picture | People | Found | Decode | Analysis |\n" + "|---" * 5 + "|")
    for height, people, codec in CASES:
        with TemporaryDirectory() as folder:
            path = film(Path(folder) / "clip.mp4", height, people, codec)
            started_s = time.process_time()
            frames = list(Recording(Camera(source=str(path))))
            decode_ms = 1000 * (time.process_time() - started_s) / SECONDS
        timed = [(time.process_time(), r) for r in analyse(frames, "any", topology)]
        (from_s, first), (to_s, last) = timed[FIRST], timed[LAST]
        analysis_ms = 1000 * (to_s - from_s) / (last.pts_s - first.pts_s)
        name, found = f"{height}p H.{codec[-3:]}", len(last.above(0.5).people)
        print(f"| {name} | {people} | {found} | {decode_ms:.0f} | {analysis_ms:.0f} |", flush=True)


if __name__ == "__main__":
    main()
