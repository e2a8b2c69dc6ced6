import numpy as np
import pytest

from passerby.config.detectors import Segmentation
from passerby.segmentation.confidence import TYPICAL, segmentation_confidence
from passerby.segmentation.debp import debp_map, debp_mask
from passerby.segmentation.segmenter import Segmenter
from tests.experts.simulated_people import nobody, plaza


@pytest.mark.parametrize("use", ["map", "mask"])
def test_people_in_a_still_picture_are_kept_and_the_rest_is_not(use):
    segmenter = Segmenter(Segmentation(use=use))
    picture, people = plaza(segmenter.traits.person_px)
    confidence = segmenter.segment(picture)
    region = (0, 0, picture.shape[1], picture.shape[0])
    kept = segmentation_confidence(confidence, region, people)
    assert kept.mean() == pytest.approx(TYPICAL[use], abs=0.08)
    assert confidence.mean() < 0.25 * 255
    assert segmenter.segment(nobody()).mean() < 0.03 * 255
    assert (set(np.unique(confidence)) == {0, 255}) == (use == "mask")


@pytest.mark.parametrize(("shape", "cells"), [((1, 1, 3), (1, 1)), ((50, 130), (13, 33))])
def test_the_map_covers_the_picture_and_not_its_padding(shape, cells):
    assert Segmenter().segment(np.zeros(shape, np.uint8)).shape == cells


def person_maps(order=(0, 1, 2)):
    """Parts in rows 10 to 34 and columns 20 to 29, with a gap at the waist."""
    maps = np.zeros((4, 50, 50), np.float32)
    for part, rows in zip(order, (np.s_[10:15], np.s_[15:21], np.s_[25:34]), strict=True):
        maps[part, rows, 20:29] = 1
    return maps


def test_parts_that_make_a_person_are_extended_over_all_of_them():
    confidence = debp_map(person_maps())
    assert (confidence[10:34, 20:29] == 255).all()
    assert confidence[:, :15].max() == 0


def test_parts_in_the_wrong_order_keep_only_their_own_places():
    confidence = debp_map(person_maps(order=(2, 1, 0)))
    assert confidence[21:25].max() == 0
    assert (confidence[10:21, 20:29] == 255).all()


def test_the_mask_closes_holes_and_drops_specks():
    confidence = np.zeros((30, 30), np.uint8)
    confidence[5:20, 5:12], confidence[10, 8], confidence[25, 25] = 100, 0, 255
    mask = debp_mask(confidence)
    assert (mask[5:20, 5:12] == 255).all()
    assert mask[22:].max() == 0
