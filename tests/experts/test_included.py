"""The experts that come with Passerby, on simulated figures. This shows wiring, not accuracy."""

import cv2
import numpy as np
import pytest

from passerby.config.catalogue import CATALOGUE
from passerby.config.detectors import Detector, Pool
from passerby.detections import iou
from passerby.experts.builtin import Builtin
from passerby.experts.calibration_file import SHIPPED, read_calibrations
from passerby.experts.loading import load_expert
from passerby.experts.shipped import WEIGHTS
from tests.experts.simulated_people import nobody, plaza, share_found


@pytest.fixture(scope="module", params=["builtin", "parts", "hog"])
def expert(request):
    return load_expert(Detector(model=request.param))


@pytest.fixture(scope="module")
def builtin():
    return load_expert(Detector(model="builtin"))


def believed(expert, picture):
    found = expert.detect(picture)
    return found[expert.traits.calibration(found.scores) >= 0.5]


def test_it_finds_people_at_the_size_it_asks_for(expert):
    picture, people = plaza(expert.traits.person_px)
    assert share_found(people, believed(expert, picture)) >= 0.5


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 500, 3), (131, 17, 3), (77, 93)])
def test_any_size_and_grey_pictures_give_boxes_inside_them(expert, shape):
    found = expert.detect(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert found.boxes.shape == (len(found), 4)
    assert (found.boxes >= 0).all()
    assert (found.boxes[:, :2] + found.boxes[:, 2:] <= np.array(shape[1::-1]) + 0.01).all()


def test_builtin_finds_everyone_once_and_nobody_in_an_empty_scene(builtin):
    picture, people = plaza(builtin.traits.person_px)
    found = believed(builtin, picture)
    assert len(found) == len(people)
    assert iou(people, found.boxes).max(axis=1).min() > 0.5
    assert len(believed(builtin, nobody())) == 0


@pytest.mark.parametrize("times", [0.6, 1, 2])
def test_builtin_finds_people_in_grey_night_video_at_several_sizes(builtin, times):
    picture, people = plaza(builtin.traits.person_px * times)
    night = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) // 2
    assert share_found(people, believed(builtin, night)) >= 0.75


def test_builtin_keeps_apart_people_on_either_side_of_a_seam(builtin):
    picture, people = plaza(builtin.traits.person_px)
    x, y, width, height = people[people[:, 3].argmax()].round().astype(int)
    crop = picture[y - 4 : y + height + 4, x - 2 : x + width + 2]
    tile = np.pad(crop, ((0, 2), (0, 2), (0, 0)), constant_values=114)
    assert len(believed(builtin, np.tile(tile, (3, 5, 1)))) == 15


def test_the_float_net_for_other_providers_agrees_with_the_8_bit_one(builtin):
    picture, _ = plaza(builtin.traits.person_px)
    ours = believed(builtin, picture)
    exact = Builtin(Pool(), WEIGHTS / "detector-float.onnx").detect(picture)
    fit = iou(ours.boxes, exact.boxes)
    assert fit.max(axis=1).min() > 0.85
    np.testing.assert_allclose(ours.scores, exact.scores[fit.argmax(axis=1)], atol=0.1)


def test_each_form_of_the_built_in_net_is_under_5_mb():
    sizes = [path.stat().st_size for path in WEIGHTS.glob("*.onnx") if "dino" not in path.name]
    assert len(sizes) == 4
    assert max(sizes) < 5_000_000


def test_every_expert_that_searches_photographs_comes_calibrated():
    assert read_calibrations(SHIPPED).keys() == CATALOGUE.keys() - {"silhouette", "verifier"}
