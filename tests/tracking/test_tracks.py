import pytest

from passerby.tracking.heights import HeightModel
from passerby.tracking.smoothing import Fix, smoothed
from tests.pipeline.answers import Script, person_at, tracks


def test_someone_hidden_for_two_seconds_keeps_their_track():
    script = Script()
    records = script.walk(range(50, 200, 15))
    records += [script.frame(moving=[person_at(x)], a=[]) for x in range(200, 350, 15)]
    assert not records[-1].above(0.5).people
    assert len(tracks(records + script.walk(range(350, 450, 15)))) == 1


def test_one_missed_frame_is_bridged():
    script = Script()
    script.walk(range(50, 200, 15))
    (person,) = script.frame(moving=[person_at(200)], a=[]).above(0.5).people
    assert person.box == pytest.approx(person_at(200), abs=3)


def test_two_who_meet_and_turn_back_are_told_apart_by_their_clothes():
    script, dark = Script(), set()
    for gap in [*range(120, 0, -10), *range(10, 120, 10)]:
        people = [(person_at(300 - gap), 0.9, 30), (person_at(300 + gap), 0.9, 200)]
        dark.add(min(script.frame(a=people).people, key=lambda person: person.box[0]).track)
    assert len(dark) == 1


def test_someone_who_sits_still_stays_though_the_detector_loses_them():
    script = Script()
    records = script.walk([*range(50, 200, 15), 200, 200, 200])
    for _ in range(30):  # two minutes, with a fruitless look every four seconds
        records += [script.frame() for _ in range(19)] + [script.frame(a=[])]
    assert all(len(record.above(0.5).people) == 1 for record in records[1:])
    assert len(tracks(records + script.walk([205, 215, 230]))) == 1


def test_someone_who_leaves_is_gone_though_the_scene_then_keeps_still():
    script = Script()
    script.walk(range(50, 200, 15))
    script.frame(moving=[person_at(190)], a=[])
    assert not [script.frame() for _ in range(5)][-1].above(0.5).people


@pytest.mark.parametrize(("moves", "reported"), [(False, 0), (True, 1)])
def test_a_doubtful_shape_is_a_person_only_if_it_moves(moves, reported):
    script = Script()
    boxes = [person_at(100 + 10 * n * moves) for n in range(20)]
    records = [script.frame(moving=[box] * moves, a=[(box, 0.65)]) for box in boxes]
    assert len(tracks(records)) == reported


def test_a_single_doubtful_sighting_is_not_reported():
    assert not tracks(Script().walk([100], 0.6))


def test_the_usual_height_is_learnt_for_each_row():
    model = HeightModel()
    for feet in range(150, 450, 10):
        model.add((0, feet - feet / 3, feet / 9, feet / 3), 480)
    assert model.heights(180) == pytest.approx(60, rel=0.05)
    assert model.heights(420) == pytest.approx(140, rel=0.05)


def test_no_usual_height_is_claimed_where_people_are_on_two_floors():
    model = HeightModel()
    for n in range(32):
        height = (40, 160)[n % 2]
        model.add((0, 300 - height, height / 3, height), 480)
    assert model.heights is None


def test_smoothing_keeps_a_straight_walk_and_damps_a_swinging_box():
    def walk(swing):
        return [Fix(n / 5, (20 * n + swing * (-1) ** n, 0, 40, 100), 1) for n in range(9)]

    assert smoothed(walk(0), 1.6) == pytest.approx((160, 0, 40, 100))
    assert smoothed(walk(0), 0.5) == pytest.approx((50, 0, 40, 100))
    assert abs(smoothed(walk(4), 0.8)[0] - 80) < 1


def test_a_faint_box_does_not_take_a_track_from_a_clear_one():
    script = Script()
    (known,) = tracks(script.walk(range(50, 200, 15)))
    record = script.frame(a=[(person_at(200), 0.1), (person_at(206, height=88), 0.8, 125)])
    assert {person.track: person.votes["a"] for person in record.people}[known] > 0.5


def test_a_faint_box_does_not_bring_back_someone_who_is_gone():
    script = Script()
    (known,) = tracks(script.walk(range(50, 200, 15)))
    for x in range(200, 275, 15):
        script.frame(moving=[person_at(x)], a=[])
    faint = script.walk(range(275, 320, 15), score=0.1)
    assert known not in tracks(faint, min_score=0.2)
