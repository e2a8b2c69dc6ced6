import numpy as np
import pytest

from passerby.messages.looks import Answer, Crop, Question
from passerby.messages.records import Patch
from passerby.segmentation.confidence import TYPICAL
from tests.pipeline.answers import WHOLE, Script, person_at, tracks, view

BOX = person_at(100)


def test_an_expert_that_saw_nobody_votes_zero():
    script = Script(("a", "b"), weights={"a": 3, "b": 1}, memory_s=0)
    (person,) = script.frame(a=[(BOX, 0.8)], b=[]).people
    assert person.votes == pytest.approx({"a": 0.8, "b": 0})
    assert person.score == pytest.approx(0.6)


def test_an_expert_that_looked_elsewhere_has_no_vote():
    def elsewhere(pts_s):
        return view(pts_s, crops=[Crop((400, 0, 200, 200), 100)])

    record = Script(("a", "b"), memory_s=0).frame(a=[(BOX, 0.8)], b=elsewhere)
    assert record.people[0].votes == pytest.approx({"a": 0.8})
    assert record.people[0].score == pytest.approx(0.8)
    assert record.missing == ()


def test_an_expert_that_did_not_answer_has_no_vote_and_is_missing():
    record = Script(("a", "b"), memory_s=0).frame(a=[(BOX, 0.8)], b=None)
    assert record.people[0].score == pytest.approx(0.8)
    assert (record.missing, record.unknown) == (("b",), False)


@pytest.mark.parametrize(
    ("rule", "score"),
    [("average", 0.7), ("product", 0.48), ("minimum", 0.6), ("maximum", 0.8), ("median", 0.7)],
)
def test_with_no_memory_the_score_is_the_papers_rule(rule, score):
    script = Script(("a", "b"), rule=rule, min_matches=2, memory_s=0)
    alone = (person_at(400), 0.9)
    (person,) = script.frame(a=[(BOX, 0.8), alone], b=[(person_at(104), 0.6)]).people
    assert person.score == pytest.approx(score)
    assert person.box == pytest.approx(person_at(102))


def test_the_segmentation_confidence_multiplies_the_score():
    def half(pts_s):
        return view(pts_s, patches=(Patch(WHOLE.region, np.full((12, 16), 102, np.uint8)),))

    (person,) = Script(use="map", memory_s=0).frame(a=[(BOX, 0.9)], segmentation=half).people
    assert person.segmentation == pytest.approx(0.4)
    assert person.score == pytest.approx(0.36)


def test_an_unchecked_track_gets_the_typical_confidence():
    (person,) = Script(use="map", memory_s=0).frame(a=[(BOX, 0.9)]).people
    assert person.segmentation is None
    assert person.score == pytest.approx(0.9 * TYPICAL["map"])


def test_unanswered_frames_are_unknown_and_age_no_track():
    script = Script()
    before = script.walk(range(100, 150, 10))
    blind = [script.frame(a=None) for _ in range(50)] + [script.frame()]
    assert all(record.unknown and record.missing == ("a",) for record in blind)
    assert blind[-1].people[0].score == pytest.approx(before[-1].people[0].score, abs=0.02)
    assert script.fuser.is_blind

    after = script.walk([150, 160])
    assert not after[0].unknown
    assert len(tracks(before + after)) == 1


def answer_doubt(script, people):
    (doubt,) = script.fuser.steering().doubts
    script.walk([130])  # the verdict comes a frame late, when the person has moved on
    seen = view(doubt.pts_s, [(doubt.box, score) for score in people])
    script.fuser.add(Question("b", doubts=(doubt,)), Answer((seen,), 0.1))


@pytest.mark.parametrize(("found", "vote"), [([0.95], 0.95), ([], 0)])
def test_a_verdict_counts_from_the_next_record_and_stays_with_the_track(found, vote):
    script = Script(doubt=("b",), memory_s=0)
    assert script.walk([100, 110, 120], 0.7)[-1].people[0].pending
    answer_doubt(script, found)

    for record in script.walk([140, 150], 0.7):
        (person,) = record.people
        assert person.votes == pytest.approx({"a": 0.7, "b": vote})
        assert person.score == pytest.approx((0.7 + vote) / 2)
        assert not person.pending


def test_a_sure_track_is_asked_about_once_and_an_unanswered_doubt_times_out():
    script = Script(doubt=("b",))
    script.walk([100, 110, 120])
    answer_doubt(script, [0.95])
    script.walk(range(140, 600, 10))
    assert script.fuser.steering().doubts == ()

    script = Script(doubt=("b",))
    script.walk([0, 5])
    assert script.fuser.steering().doubts
    assert not script.walk(range(10, 300, 5))[-1].people[0].pending
    assert script.fuser.steering().doubts


def test_a_verdict_on_a_still_shape_counts_before_it_is_looked_at_again():
    script = Script(doubt=("b",))
    assert [script.frame(moving=[], a=[(BOX, 0.9)]) for _ in range(3)][-1].above(0.5).people
    (doubt,) = script.fuser.steering().doubts
    script.fuser.add(Question("b", doubts=(doubt,)), Answer((view(doubt.pts_s),), 0.1))
    assert not script.frame().above(0.5).people


def test_a_doubt_that_was_not_shown_to_its_pool_is_no_vote():
    script = Script(doubt=("b",))
    script.walk([100, 110, 120])
    (doubt,) = script.fuser.steering().doubts
    elsewhere = view(doubt.pts_s, crops=[Crop((400, 0, 200, 200), 100)])
    script.fuser.add(Question("b", doubts=(doubt,)), Answer((elsewhere,), 0.1))
    assert set(script.walk([130])[0].people[0].votes) == {"a"}


def test_a_still_person_found_by_a_sweep_is_looked_at_again():
    script = Script()
    script.frame(), script.frame()
    script.frame(moving=[], a=[(BOX, 0.8)])
    for _ in range(10):
        script.frame()
    assert len(script.fuser.steering().known) == 1


def test_answers_count_though_their_pool_has_been_renamed_since():
    assert Script(("new",), memory_s=0).frame(old=[(BOX, 0.8)]).above(0.5).people


@pytest.mark.parametrize(
    ("starts", "step_px", "steady"),
    [((), 10, False), ((50, 300), 10, True), ((50, 70), 10, False), ((20,), 45, False)],
    ids=["nobody", "apart", "overlapping", "running"],
)
def test_a_scene_is_steady_only_while_its_people_walk_apart(starts, step_px, steady):
    script = Script()
    for n in range(10):
        script.frame(a=[(person_at(x + n * step_px), 0.9, x % 255) for x in starts])
    assert script.fuser.steering().steady is steady
