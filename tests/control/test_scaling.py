import random
from itertools import pairwise

import pytest

from passerby.control.scaling import offered_load, wanted_replicas
from passerby.messages.reports import Usage


def follow(trace, least=1, most=8):
    """The replicas wanted after each second of a trace of loads."""
    counts = [max(least, 1)]
    for second in range(1, len(trace) + 1):
        counts.append(wanted_replicas(trace[:second], counts[-1], least, most))
    return counts[1:]


def changes(counts):
    return sum(a != b for a, b in pairwise(counts))


def test_a_step_up_is_met_in_one_move_within_three_seconds():
    counts = follow([0.2] * 20 + [2.5] * 20)
    assert (counts[19], counts[22], changes(counts)) == (1, 4, 1)


def test_a_pool_shrinks_half_a_minute_after_the_load():
    counts = follow([2.5] * 20 + [0.2] * 60)
    assert (counts[20 + 29], counts[20 + 33]) == (4, 1)


def test_a_burst_of_two_seconds_adds_nothing():
    assert set(follow(([0.2] * 8 + [5.0] * 2) * 10)) == {1}


@pytest.mark.parametrize("mean", [0.5, 0.7, 1.0, 1.4, 2.1, 3.5])
def test_a_noisy_load_at_any_threshold_does_not_flap(mean):
    noise = random.Random(0)
    counts = follow([mean * noise.uniform(0.7, 1.3) for _ in range(600)])
    assert changes(counts) <= 3
    assert counts[-1] >= mean / 0.75


def test_a_load_that_comes_and_goes_keeps_its_replicas():
    assert changes(follow(([2.0] * 10 + [0.1] * 20) * 10)) == 1


def test_the_bounds_hold():
    assert follow([50.0] * 10, most=3)[-1] == 3
    assert set(follow([0.0] * 100, least=2)) == {2}


def test_an_idle_pool_goes_to_zero_and_one_refused_look_brings_it_back():
    counts = follow([0.0] * 70 + [offered_load(Usage(refused=1), 0, 1)] + [0.0] * 30, least=0)
    assert (counts[50], counts[69], counts[70], counts[-1]) == (1, 0, 1, 1)


def test_a_full_pool_counts_what_it_could_not_take():
    assert offered_load(Usage(looks=5, frames=10, service_s=2), 30, 2) == 2
    assert offered_load(Usage(looks=5, service_s=2, refused=5), 20, 2) == 2
