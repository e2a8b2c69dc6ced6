import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.attention.budget import within_budget
from passerby.attention.crops import around, cost, merged, whole
from passerby.attention.mosaics import mosaics
from passerby.detections import Detections, as_boxes, intersections
from passerby.messages.looks import Look, Question
from passerby.messages.traits import Traits
from passerby.pipeline.replica import Detecting
from passerby.video.frames import Frame
from passerby.video.picture import StillPicture

SIZE = (641, 479)
boxes = st.tuples(st.floats(-99, 700), st.floats(-99, 520), st.floats(1, 300), st.floats(1, 400))
crops = st.lists(st.builds(lambda box: around(box, box[3], SIZE), boxes), min_size=1, max_size=20)


def frame(pts_s=0.0, people=()):
    image = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
    for x, y, width, height in people:
        image[y : y + height, x : x + width] = 255
    return Frame(0, pts_s, 0, StillPicture(image))


@given(crops)
def test_merging_loses_no_place_and_adds_no_cost(chosen):
    joined = merged(chosen)
    before, after = (as_boxes([crop.region for crop in each]) for each in (chosen, joined))
    assert (intersections(before, after).max(axis=1) == before[:, 2] * before[:, 3]).all()
    assert (after[:, :2] >= 0).all() and (after[:, :2] + after[:, 2:] <= SIZE).all()
    assert sum(map(cost, joined)) <= sum(map(cost, chosen)) + 1e-9


@given(crops, st.sampled_from([None, (128, 128), (299, 513)]))
def test_each_crop_gets_a_place_of_its_own_that_fits_the_model(chosen, fixed):
    picture = frame()
    made = mosaics([(picture, crop) for crop in chosen], Traits(60, size_px=fixed))
    placed = [tile.crop for mosaic in made for tile in mosaic.tiles]
    assert sorted(placed, key=repr) == sorted(chosen, key=repr)
    for mosaic in made:
        places = as_boxes([tile.place for tile in mosaic.tiles])
        assert np.count_nonzero(intersections(places, places)) == len(places)
        assert not fixed or (np.array(mosaic.image.shape[1::-1]) <= fixed).all()


class WhiteShapes:
    traits = Traits(60)

    def detect(self, image):
        stats = cv2.connectedComponentsWithStats((image[..., 0] > 190).astype(np.uint8))[2][1:]
        return Detections.of(stats[:, :4], [0.9] * len(stats))


def seen(chosen):
    look = Look(Question("white"), mosaics(chosen, WhiteShapes.traits))
    return Detecting(WhiteShapes()).answer(look).views


def test_boxes_come_back_to_their_own_frame_and_place():
    people = {0.0: [(30, 40, 12, 30), (300, 100, 120, 300)], 0.2: [(600, 400, 30, 79)]}
    views = seen(
        [
            (frame(at, all_), around(box, box[3], SIZE))
            for at, all_ in people.items()
            for box in all_
        ]
    )
    assert [view.pts_s for view in views] == [0.0, 0.2]
    for view in views:
        for found, box in zip(sorted(view.found.boxes.tolist()), people[view.pts_s], strict=True):
            assert found == pytest.approx(box, abs=box[3] / 25)


def test_someone_cut_by_one_crop_and_whole_in_another_is_found_once_and_whole():
    box = (300, 100, 60, 200)
    picture = frame(people=[box])
    legs = around((300, 240, 60, 60), 60, SIZE)
    (view,) = seen([(picture, legs), (picture, around(box, 200, SIZE))])
    assert view.found.boxes.tolist() == [pytest.approx(box, abs=8)]


def test_a_budget_turns_a_whole_frame_into_a_few_windows():
    picture = frame(people=[(300, 100, 40, 120)]).picture
    everything = [whole(SIZE, 60)]
    assert within_budget(picture, everything, 100) == everything
    assert 0 < sum(map(cost, within_budget(picture, everything, 6))) <= 6
