"""An expert that could not have seen has no vote, and a "no" is about one light and one view."""

from dataclasses import replace

import pytest

from passerby.messages.looks import Crop
from passerby.tracking.doubt import BURST, DOUBTS_PER_S
from tests.pipeline.answers import SIZE, Script, counts, person_at, tracks, verifier_says, view

POSTURES = {
    "upright": (person_at(100), True),
    "seated": ((100, 220, 70, 90), False),
    "lying": ((100, 260, 110, 40), False),
    "cut by the frame": ((100, 370, 45, 110), False),
}


def upright_expert_sees_nobody(pts_s):
    return replace(view(pts_s, crops=[Crop((0, 0, *SIZE), 100)]), upright_only=True)


@pytest.mark.parametrize(("box", "votes"), POSTURES.values(), ids=POSTURES)
@pytest.mark.parametrize("when", ["always", "doubt"])
def test_an_expert_on_upright_people_has_no_say_on_others(box, votes, when):
    if when == "always":
        script, more = Script(("a", "b")), {"b": upright_expert_sees_nobody}
    else:
        script, more = Script(doubt=("b",)), {}
        script.opinions = {"b": lambda doubt: upright_expert_sees_nobody(doubt.pts_s)}
    (person,) = [script.frame(a=[(box, 0.9)], **more) for _ in range(5)][-1].people
    assert person.votes == pytest.approx({"a": 0.9, "b": 0} if votes else {"a": 0.9})
    assert not person.pending


@pytest.mark.parametrize(
    ("later", "found"),
    [
        ((person_at(100), 0.9, 20), False),
        ((person_at(100), 0.9, 60), True),
        (((85, 200, 70, 100), 0.9, 20), True),
    ],
    ids=["unchanged", "another light", "another view"],
)
def test_a_no_stands_only_in_the_light_and_the_view_in_which_it_was_given(later, found):
    script = Script(doubt=("b",), weights={"b": 1.5})
    script.opinions = {"b": verifier_says(0.0)}
    assert counts([script.frame(a=[(person_at(100), 0.9, 20)]) for _ in range(3)])[-1] == 0
    script.opinions = {"b": verifier_says(0.95)}
    assert counts([script.frame(a=[later]) for _ in range(5)])[-1] == found


def test_a_clear_yes_shows_a_faint_person_who_has_never_moved():
    for vote, people in ((0.97, 1), (0.3, 0)):
        script = Script(doubt=("b",), weights={"b": 1.5})
        script.opinions = {"b": verifier_says(vote)}
        records = [script.frame(moving=[], a=[(person_at(100), 0.4)]) for _ in range(5)]
        assert len(tracks(records)) == people


def test_no_scene_can_raise_doubts_faster_than_the_limit():
    script = Script(doubt=("b",))
    script.opinions = {"b": verifier_says(0.3)}
    for n in range(100):
        script.frame(a=[((x, n % 4 * 110, 40, 100), 0.6, n * 67 % 255) for x in range(0, 600, 60)])
    assert BURST < len(script.asked) <= BURST + 20 * DOUBTS_PER_S
