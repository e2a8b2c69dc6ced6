import cv2
import numpy as np
import pytest

from passerby.attention.personness import SHIPPED, Personness, Weights
from passerby.attention.personness_windows import PERSON_SHAPES, Windows
from passerby.detections import as_boxes, iou
from tests.experts.figures import figure

SKIN = (120, 150, 205)
SIZE = (640, 480)
PERSON = as_boxes(cv2.boundingRect(figure(120, top=(420, 300), size=SIZE)))
CLUTTER = as_boxes([(40, 40, 140, 60), (220, 140, 80, 80), (30, 330, 200, 20)])


def street(face=SKIN):
    image = np.random.default_rng(0).integers(0, 4, (480, 640, 1), np.uint8) + np.uint8(
        [160, 170, 150]
    )
    for box in CLUTTER.astype(int).tolist():
        cv2.rectangle(image, box, (120, 60, 20), -1)
    body = figure(120, top=(420, 300), size=SIZE) > 0
    image[body] = (70, 50, 40)
    image[:330][body[:330] & (np.abs(np.arange(640) - 420) < 8)] = face
    return image


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


@pytest.mark.parametrize("scale", [0.5, 1, 3])
def test_the_person_is_among_the_first_windows_at_any_size(scale):
    found = Personness().propose(cv2.resize(street(), None, fx=scale, fy=scale), 20)
    assert len(found) == 20
    assert (np.diff(found.scores) <= 0).all()
    assert iou(PERSON * scale, found.boxes[:5]).max() >= 0.5


def test_the_region_with_the_person_ranks_first():
    regions = np.vstack([CLUTTER, PERSON, [(500, 20, 60, 120)]]) + np.float32([-10, -10, 20, 20])
    assert Personness().rank(street(), regions).argmax() == len(CLUTTER)


def test_skin_is_read_at_the_head_and_neck():
    windows = Windows(street(), PERSON_SHAPES)
    on, below = windows.skin(as_boxes([(404, 296, 32, 80), (404, 340, 32, 80)]))
    assert on.min() > 0.9
    assert below.max() == 0


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.8, 0.95)], ids=["grey", "tinted"])
def test_night_video_is_not_penalised_for_having_no_skin(tint):
    def score(image):
        return Personness().rank(image, PERSON)[0]

    day = street(face=(200, 170, 130))  # no skin shows
    night = (grey(day)[..., None] * tint).astype(np.uint8)
    assert Windows(night, PERSON_SHAPES).skin(PERSON) is None
    assert score(night) == pytest.approx(score(grey(night)))
    assert score(grey(day)) > score(day)


@pytest.mark.parametrize("shape", [(1, 1, 3), (20, 900, 3), (900, 7), (480, 640, 3)])
def test_a_tiny_or_flat_picture_proposes_nothing(shape):
    image = np.full(shape, 90, np.uint8)
    assert len(Personness().propose(image, 10)) == 0
    assert np.isfinite(Personness().rank(image, PERSON)).all()
    assert len(Personness().rank(image, as_boxes([]))) == 0


def test_the_shipped_filter_prefers_a_head_to_the_corners_beside_it():
    weights = Weights.load(SHIPPED)
    top = weights.gradients[0]
    assert top[3] > 0 > top[0]
    assert min(weights.coefficients) > 0
