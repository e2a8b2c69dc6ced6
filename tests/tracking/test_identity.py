"""The tracker alone decides who is the same person, and what is a statue."""

from tests.pipeline.answers import Script, person_at, tracks, verifier_says

PLINTH = person_at(300)


def verified():
    script = Script(doubt=("b",))
    script.opinions = {"b": verifier_says(0.95)}
    return script


def stand(script, seconds, moving=()):
    return [script.frame(moving=moving, a=[(PLINTH, 0.9)]) for _ in range(seconds * 5)]


def vanish(script, seconds):
    script.frame(moving=[PLINTH], a=[])
    for _ in range(seconds * 5):
        script.frame()


def test_someone_who_comes_out_of_a_shadow_in_other_colours_keeps_their_track():
    script = Script()
    records = script.walk([*range(50, 200, 15), 200, 200])
    records += [script.frame(moving=[person_at(200)], a=[]) for _ in range(4)]
    records += [script.frame(a=[(person_at(x), 0.9, 220)]) for x in range(205, 300, 10)]
    assert len(tracks(records)) == 1


def test_a_statue_that_is_found_again_is_known_until_it_moves():
    script = verified()
    assert not stand(script, 3)[-1].people[0].statue
    vanish(script, 70)
    assert stand(script, 3)[-1].people[0].statue
    assert not script.walk(range(300, 400, 10))[-1].people[0].statue


def test_someone_else_in_a_statues_place_is_no_statue():
    script = verified()
    stand(script, 3)
    vanish(script, 70)
    script.opinions = {"b": verifier_says(0.95, looks=1)}
    assert not stand(script, 3)[-1].people[0].statue


def test_people_who_appear_and_vanish_at_one_spot_are_neither_statues_nor_one_person():
    script, records = verified(), []
    for _ in range(3):
        records += stand(script, 4, moving=[PLINTH])
        vanish(script, 6)
    assert len(tracks(records)) == 3
    assert not any(person.statue for record in records for person in record.people)


def test_someone_who_sat_still_and_was_hidden_for_half_a_minute_is_known_by_their_looks():
    for looks, people in ((0, 1), (1, 2)):
        script = verified()
        records = script.walk(range(150, 300, 15)) + stand(script, 15)
        vanish(script, 30)
        script.opinions = {"b": verifier_says(0.95, looks)}
        assert len(tracks(records + stand(script, 3)[-1:])) == people


def test_a_refused_thing_is_not_asked_about_at_every_sweep():
    script = Script(doubt=("b",))
    script.opinions = {"b": verifier_says(0.02)}
    records = []
    for _ in range(5):
        records += [script.frame(moving=[], a=[(PLINTH, 0.5)]) for _ in range(2)]
        records += [script.frame() for _ in range(60)]
    assert not tracks(records)
    assert len(script.asked) == 1
