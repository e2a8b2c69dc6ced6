import numpy as np

from passerby.fusion.pairs import pairs_between


def test_batches_hold_every_pair_once_and_in_order():
    low, high = np.array([0, 5, 5, 2, 9]), np.array([40_000, 5, 30_005, 9_000, 9])
    batches = list(pairs_between(low, high))
    i, j = (np.concatenate(column) for column in zip(*batches, strict=True))
    assert len(batches) > 1
    assert np.array_equal(i, np.repeat(range(5), high - low))
    assert np.array_equal(
        j, np.concatenate([np.arange(*span) for span in zip(low, high, strict=True)])
    )
