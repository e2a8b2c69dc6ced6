import numpy as np
import pytest

from passerby.fusion.calibration import from_distribution, from_labels, learn_weights


def test_without_labels_a_vote_is_the_share_of_scores_below():
    scores = np.random.default_rng(0).normal(-30, 10, 5000)
    votes = from_distribution(scores)(np.array([-99, -40, -30, -20, 99]))
    assert votes == pytest.approx([0, 0.16, 0.5, 0.84, 1], abs=0.02)


def test_an_expert_with_one_score_votes_a_half():
    assert from_distribution(np.full(9, -1.0))(np.array([-1.0])) == [0.5]


def test_with_labels_a_vote_is_near_the_chance_of_a_person_and_keeps_the_order():
    random = np.random.default_rng(0)
    scores = random.uniform(0, 10, 5000)
    calibration = from_labels(scores, random.random(5000) < (scores / 10) ** 2)
    assert calibration(np.array([2, 5, 8])) == pytest.approx([0.04, 0.25, 0.64], abs=0.08)
    assert (np.diff(calibration.votes) > 0).all()


@pytest.mark.parametrize("hit", [0, 1])
def test_labels_of_one_kind_give_votes_at_that_end(hit):
    votes = from_labels(np.arange(50.0), np.full(50, hit)).votes
    assert votes == pytest.approx([hit] * len(votes), abs=0.25)


def test_an_expert_that_guesses_gets_little_weight():
    random = np.random.default_rng(0)
    hits = (random.random(2000) < 0.5).astype(float)
    votes = np.column_stack([(hits + random.normal(0, 0.4, 2000)).clip(0, 1), random.random(2000)])
    good, guessing = learn_weights(votes, hits, np.array([0.9, 0.5]))
    assert good == 1
    assert 0 < guessing < 0.05
