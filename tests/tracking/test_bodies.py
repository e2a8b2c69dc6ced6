"""People do not vanish while their shape is there, and leave no ghost when it goes."""

import pytest

from passerby.detections import overlap
from tests.pipeline.answers import Script, counts, person_at, segmentation_says, tracks

FALLING = [(200, 220, 60, 80), (200, 245, 85, 55), (200, 265, 100, 35)]
LYING = FALLING[-1]


def fall(script):
    """Someone walks in and falls, and from then on no detector finds them."""
    records = script.walk([*range(50, 200, 15), 200, 200])
    return records + [script.frame(unfound=[box], a=[]) for box in FALLING]


def lie(script, seconds):
    """Nothing moves, and a look every four seconds finds nobody."""
    looks = ({"a": []} if n % 20 == 19 else {} for n in range(seconds * 5))
    return [script.frame(moving=[], unfound=[LYING], **look) for look in looks]


def checked_by(confidence):
    script = Script(use="mask")
    script.opinions = {"segmentation": segmentation_says(1)}
    records = fall(script)
    script.opinions = {"segmentation": segmentation_says(confidence)}
    return script, records


def test_someone_who_falls_is_one_track_with_its_box_on_their_body_for_ten_minutes():
    script, records = checked_by(0.5)
    records += lie(script, 600)
    assert set(counts(records[1:])) == {1}
    assert len(tracks(records)) == 1
    assert overlap(records[-1].people[0].box, LYING) > 0.7
    assert len(script.asked) < 30


def test_a_shape_with_nobody_in_it_is_let_go():
    script, _ = checked_by(0)
    assert set(counts(lie(script, 10)[10:])) == {0}


def test_with_no_segmentation_a_body_is_held_for_two_minutes():
    script = Script()
    fall(script)
    held = counts(lie(script, 130))
    assert (set(held[: 115 * 5]), held[-1]) == ({1}, 0)


def test_someone_who_gets_up_and_leaves_keeps_their_track_and_leaves_no_ghost():
    script, records = checked_by(0.5)
    records += lie(script, 30) + [script.frame(unfound=[box], a=[]) for box in FALLING[::-1]]
    records += script.walk(range(200, 600, 15))
    assert len(tracks(records)) == 1
    script.frame(moving=[person_at(590)], a=[])
    assert set(counts([script.frame() for _ in range(50)])[5:]) == {0}


def test_a_held_body_goes_when_its_shape_does():
    script, _ = checked_by(0.5)
    lie(script, 10)
    script.opinions = {"segmentation": segmentation_says(0)}
    script.frame(moving=[LYING], a=[])
    assert set(counts([script.frame() for _ in range(50)])[5:]) == {0}


def test_switching_the_light_does_not_lose_someone_who_is_lying_there():
    script, records = checked_by(0.5)
    records += [*lie(script, 10), script.frame(relit=True, a=[]), *lie(script, 10)]
    assert set(counts(records[1:])) == {1}


def test_something_that_was_never_surely_a_person_is_not_held():
    script = Script()
    script.walk([*range(50, 200, 15), 200, 200], score=0.5)
    for box in FALLING:
        script.frame(unfound=[box], a=[])
    assert set(counts(lie(script, 10)[10:])) == {0}


@pytest.mark.parametrize("piece", [(5, 0, 30, 45), (0, 50, 40, 50)], ids=["head", "legs"])
def test_a_second_box_on_one_body_is_no_second_person(piece):
    script = Script()
    records = script.walk(range(50, 200, 15))
    for x in [200] * 20 + [*range(200, 400, 15)]:
        box = (x + piece[0], 200 + piece[1], *piece[2:])
        records.append(script.frame(a=[(person_at(x), 0.9), (box, 0.7)]))
    assert set(counts(records[1:])) == {1}


def test_someone_who_steps_out_from_behind_another_is_a_second_person():
    script = Script()
    script.walk([*range(50, 200, 15), 200, 200])
    both = [[(person_at(200), 0.9), (person_at(x), 0.85, 200)] for x in range(205, 300, 10)]
    assert counts([script.frame(a=people) for people in both])[-5:] == [2] * 5


@pytest.mark.parametrize(("confidence", "people"), [(0.9, 1), (0.0, 0)])
def test_someone_with_no_shape_who_vanishes_in_the_open_is_looked_for_once(confidence, people):
    script = Script(use="mask")
    script.opinions = {"segmentation": segmentation_says(1)}
    script.walk([*range(50, 200, 15), 200, 200])
    script.opinions, script.asked = {"segmentation": segmentation_says(confidence)}, []
    script.frame(moving=[person_at(200)], a=[])
    assert set(counts([script.frame() for _ in range(50)])[10:]) == {people}
    assert len(script.asked) == 1


def test_someone_who_walked_out_of_the_picture_is_not_looked_for():
    script = Script(use="mask")
    script.opinions = {"segmentation": segmentation_says(1)}
    script.walk(range(400, 601, 20))
    script.frame(moving=[person_at(600)], a=[])
    assert set(counts([script.frame() for _ in range(50)])[5:]) == {0}
