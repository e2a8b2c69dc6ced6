import numpy as np

from passerby.detections import iou
from passerby.fusion.mhsc import matches
from passerby.pairs import nearby_pairs, pairs_between


def test_batches_hold_every_pair_once_and_in_order():
    low, high = np.array([0, 5, 5, 2, 9]), np.array([40_000, 5, 30_005, 9_000, 9])
    batches = list(pairs_between(low, high))
    i, j = (np.concatenate(column) for column in zip(*batches, strict=True))
    assert len(batches) > 1
    assert np.array_equal(i, np.repeat(range(5), high - low))
    assert np.array_equal(
        j, np.concatenate([np.arange(*span) for span in zip(low, high, strict=True)])
    )


def test_nearby_pairs_hold_all_that_could_match():
    random = np.random.default_rng(0)
    frames, boxes = random.integers(0, 3, 600), random.integers(1, 9, (600, 4)).astype(np.float32)
    listed = np.zeros((600, 600), bool)
    for pairs in nearby_pairs(frames, boxes, frames, boxes):
        listed[pairs] = True
    together = frames[:, None] == frames
    could = matches(boxes, boxes) | matches(boxes, boxes).T | (iou(boxes, boxes) >= 0.5)
    assert listed[could & together].all()
    assert not listed[~together].any()
