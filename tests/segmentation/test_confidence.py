import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.detections import Detections, as_boxes
from passerby.segmentation.confidence import post_process, segmentation_confidence

LEFT_HALF = np.array([[255, 0], [255, 0]], np.uint8)
REGION = (100, 200, 40, 80)


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ([100, 200, 20, 80], 1),
        ([120, 200, 20, 80], 0),
        ([115, 210, 20, 5], 0.25),
        ([0, 0, 120, 900], 1),  # only the part inside the region counts
        ([0, 0, 50, 50], 0),
        ([110, 210, 0, 0], 0),
    ],
)
def test_confidence_is_the_mean_over_the_box(box, expected):
    assert segmentation_confidence(LEFT_HALF, REGION, as_boxes(box)) == pytest.approx([expected])


@given(*[st.integers(0, 19)] * 2, *[st.integers(1, 20)] * 2)
def test_it_equals_equation_1_on_the_full_size_map(x, y, width, height):
    small = np.random.default_rng(0).integers(0, 256, (10, 10), np.uint8)
    full = small.repeat(4, axis=0).repeat(4, axis=1) / 255
    ours = segmentation_confidence(small, (0, 0, 40, 40), as_boxes([x, y, width, height]))
    assert ours == pytest.approx([full[y : y + height, x : x + width].mean()], abs=1e-5)


def test_post_processing_multiplies_the_score():
    found = Detections.of([[110, 200, 20, 80]], [0.8])
    assert post_process(found, LEFT_HALF, REGION).scores == pytest.approx([0.4])
    assert len(post_process(Detections.of(), LEFT_HALF, REGION)) == 0
