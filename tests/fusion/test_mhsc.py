import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.detections import Detections, as_boxes
from passerby.fusion.box_table import BoxTable
from passerby.fusion.mhsc import group, matches

PERSON = (100, 100, 40, 100)

crowded_boxes = st.tuples(
    st.sampled_from([0, 4, 8, 12, 30]),
    st.sampled_from([0, 10]),
    st.sampled_from([40, 50]),
    st.just(100),
)
detections = st.lists(st.tuples(crowded_boxes, st.sampled_from([0.2, 0.5, 0.9])), max_size=5).map(
    lambda rows: Detections.of([box for box, _ in rows], [score for _, score in rows])
)


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (PERSON, True),
        ((110, 100, 40, 100), True),  # a quarter of the width is the limit
        ((111, 100, 40, 100), False),
        ((100, 125, 40, 100), True),
        ((100, 126, 40, 100), False),
        ((108, 120, 40, 100), False),  # each within the limit, but not both together
        ((109, 100, 22, 100), True),
        ((110, 100, 20, 100), False),  # covers exactly half
        ((80, 100, 80, 100), False),
        ((120, 150, 0, 0), False),
    ],
)
def test_boxes_match_by_cover_overlap_and_distance(other, same):
    assert matches(as_boxes(PERSON), as_boxes(other)).tolist() == [[same]]


def test_distance_is_measured_in_the_higher_scored_box():
    wide, narrow = (0, 0, 60, 100), (22, 0, 40, 100)
    assert len(group({"a": Detections.of(wide, 0.9), "b": Detections.of(narrow, 0.5)})) == 1
    assert len(group({"a": Detections.of(wide, 0.5), "b": Detections.of(narrow, 0.9)})) == 2


def test_a_group_has_the_mean_box_and_each_vote():
    groups = group(
        {
            "b": Detections.of([(104, 102, 44, 96), (300, 0, 40, 100)], [0.5, 0.25]),
            "a": Detections.of(PERSON, 0.75),
            "c": Detections.of(),
        }
    )
    assert groups.experts == ("a", "b", "c")
    assert groups.boxes.tolist() == [[102, 101, 42, 98], [300, 0, 40, 100]]
    np.testing.assert_equal(groups.votes, [[0.75, 0.5, np.nan], [np.nan, 0.25, np.nan]])


def test_weights_keep_a_weak_expert_from_moving_the_box():
    found = {"a": Detections.of(PERSON, 0.5), "b": Detections.of((110, 100, 40, 100), 0.5)}
    assert group(found, {"a": 9, "b": 1}).boxes[0] == pytest.approx([101, 100, 40, 100])


def test_a_box_joins_the_nearer_of_two_neighbours():
    pair = Detections.of([PERSON, (112, 100, 40, 100)], [0.9, 0.8])
    groups = group({"a": pair, "b": Detections.of((109, 100, 40, 100), 0.5)})
    np.testing.assert_equal(groups.votes[:, 1], [np.nan, 0.5])


@pytest.mark.parametrize("found", [{}, {"a": Detections.of()}])
def test_nobody_gives_no_groups(found):
    assert group(found).votes.shape == (0, len(found))


@given(st.lists(detections, min_size=2, max_size=4))
def test_every_box_is_in_one_group_whatever_the_order(parts):
    found = dict(zip("abcd", parts, strict=False))
    groups = group(found)
    again = group({name: found[name][::-1] for name in reversed(found)})
    np.testing.assert_equal((groups.boxes, groups.votes), (again.boxes, again.votes))
    for column, part in zip(groups.votes.T, parts, strict=True):
        assert sorted(column[~np.isnan(column)]) == sorted(part.scores)


@given(st.lists(st.tuples(detections, detections), min_size=1, max_size=4))
def test_a_recording_is_grouped_as_its_frames_are(frames):
    whole = group(
        {
            name: BoxTable.from_frames({k: f[i] for k, f in enumerate(frames)})
            for i, name in enumerate("ab")
        }
    )
    for k, (a, b) in enumerate(frames):
        np.testing.assert_equal(whole.votes[whole.frames == k], group({"a": a, "b": b}).votes)
