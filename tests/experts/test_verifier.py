import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from passerby import Topology
from passerby.attention.crops import close_up
from passerby.config.detectors import Detector
from passerby.errors import InputError
from passerby.experts.loading import load_expert
from passerby.experts.shipped import WEIGHTS
from passerby.experts.verifier import Verifier
from tests.experts.simulated_people import nobody, plaza

VERIFIER = Verifier(Detector(model="verifier"))


def judged(picture, box):
    left, top, width, height = close_up(box, picture.shape[1::-1]).region
    shown = picture[top : top + height, left : left + width]
    return VERIFIER.judge(shown, (box[0] - left, box[1] - top, *box[2:]))


@pytest.mark.parametrize("light", [1, 0.2])
def test_it_tells_people_from_background_by_day_and_at_dusk(light):
    picture, people = plaza(112)
    picture, empty = (cv2.convertScaleAbs(each, alpha=light) for each in (picture, nobody()))
    assert np.median([judged(picture, box)[0] for box in people.tolist()]) > 0.7
    assert max(judged(empty, (x, 250, 40, 110))[0] for x in range(20, 700, 80)) < 0.3


def test_an_appearance_is_nearest_to_that_of_the_same_person_in_another_light():
    picture, people = plaza(112)
    bright, dim = (
        np.array([judged(cv2.convertScaleAbs(picture, alpha=light), box)[1] for box in people])
        for light in (1, 0.6)
    )
    assert np.linalg.norm(bright, axis=1) == pytest.approx(1, abs=1e-3)
    assert (bright @ dim.T).argmax(axis=1).tolist() == list(range(len(people)))


@pytest.mark.parametrize("shape", [(2, 2, 3), (4, 900, 3), (900, 4, 3)])
def test_any_close_up_gets_a_vote(shape):
    vote, appearance = VERIFIER.judge(np.zeros(shape, np.uint8), (0, 0, *shape[1::-1]))
    assert 0 <= vote < 0.5
    assert np.isfinite(appearance).all()


def test_it_ships_within_25_megabytes():
    files = [*WEIGHTS.glob("dino-*.onnx"), *WEIGHTS.glob("*.npz")]
    assert len(files) == 4
    assert sum(file.stat().st_size for file in files) <= 25e6


def test_it_is_refused_where_it_would_have_to_find_people_by_itself():
    with pytest.raises(InputError, match="finds nobody by itself"):
        load_expert(Detector(model="verifier"))
    with pytest.raises(ValidationError, match="runs on doubt only"):
        Detector(model="verifier", when="always")
    with pytest.raises(ValidationError, match="when: always"):
        Topology(cameras={"door": "sim://empty"}, detectors={"only": {"model": "verifier"}})
