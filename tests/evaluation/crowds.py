"""Random people, and detectors of any quality to find them."""

import numpy as np

from passerby.fusion.box_table import BoxTable


def crowd(frames=40, each=5, seed=0):
    random = np.random.default_rng(seed)
    count = frames * each
    boxes = random.uniform([0, 0, 30, 80], [400, 100, 50, 120], (count, 4)).round()
    return BoxTable.of(np.repeat(range(frames), each), boxes, np.ones(count))


def detect(truth, *, seed, jitter_px=3.0, noise=0.15):
    """Finds most people, some twice, with as many false alarms, which score lower on average."""
    random = np.random.default_rng(seed)
    hits = truth[random.choice(len(truth), len(truth) // 8).tolist() + list(range(len(truth)))]
    hits = hits[random.random(len(hits)) < 0.9]
    alarms = crowd(int(truth.frames.max()) + 1, seed=1000 + seed)
    every = BoxTable.concatenate([hits, alarms])
    scores = np.repeat([0.65, 0.35], [len(hits), len(alarms)]) + random.normal(0, noise, len(every))
    boxes = (every.boxes + random.normal(0, jitter_px, every.boxes.shape)).round()
    return BoxTable.of(every.frames, boxes, scores.clip(0.01, 1).round(2))
