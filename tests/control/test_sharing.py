"""The policies in a closed loop with simulated cameras and replicas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulation.model import Costs, SimulatedSite
from passerby.config.topology import Topology
from passerby.control.placement import Node
from passerby.control.sharing import Claim, Sharing, fair_level
from passerby.messages.reports import Usage
from passerby.messages.supervision import Work

figures = st.floats(0.1, 50)


def topology(priorities, replicas=1):
    cameras = {f"c{n}": {"source": "sim://empty", "priority": p} for n, p in enumerate(priorities)}
    detectors = {"net": {"model": "builtin", "replicas": replicas}}
    return Topology.model_validate({"cameras": cameras, "detectors": detectors})


def settled(site, seconds=60):
    """Each camera's answered frames a second."""
    site.run(30)
    site.reset_counts()
    site.run(seconds)
    return np.array([site.answered[name] / seconds for name in site.topology.cameras])


@given(st.lists(st.builds(Claim, figures, figures), min_size=1, max_size=20), figures)
def test_the_level_gives_out_exactly_what_there_is(claims, total):
    level = fair_level(claims, total)
    given_out = sum(min(claim.fps, (level or np.inf) * claim.priority) for claim in claims)
    assert given_out == pytest.approx(min(total, sum(claim.fps for claim in claims)))


@pytest.mark.parametrize(("cameras", "times"), [(3, 1.5), (6, 3), (12, 3), (40, 3), (40, 10)])
def test_overload_costs_every_camera_the_same_rate_and_no_delay(cameras, times):
    site = SimulatedSite(topology([1] * cameras), Costs(times / (5 * cameras)), [Node("a")])
    rates = settled(site)
    assert rates.max() <= 1.25 * rates.min()
    assert rates.sum() >= 0.6 * 5 * cameras / times
    assert rates.sum() * 60 >= 0.93 * len(site.delays_s)
    assert np.percentile(site.delays_s, 95) <= 1.5


def test_rates_follow_priority():
    rates = settled(SimulatedSite(topology([1, 1, 2, 2, 4, 100]), Costs(0.06), [Node("a")]))
    assert rates[:5] / rates[0] == pytest.approx([1, 1, 2, 2, 4], rel=0.15)
    assert rates[5] > 4.5


def test_a_site_that_fits_is_never_rationed():
    site = SimulatedSite(topology([1] * 10), Costs(0.012), [Node("a")])
    for _ in range(120):
        site.run(1)
        assert site.sharing.level is None


def test_the_full_rate_returns_when_the_crowd_has_gone():
    site = SimulatedSite(
        topology([1] * 8), Costs(0.06), [Node("a")], lambda name, now_s: now_s < 30 or name == "c0"
    )
    site.run(30)
    assert site.sharing.max_fps(site.topology, "c0") < 2.5
    assert settled(site, 10)[0] == pytest.approx(5, abs=0.3)
    assert site.sharing.level is None


def test_a_pool_grows_out_of_overload_and_says_what_is_short_until_then():
    site = SimulatedSite(topology([1] * 12, {"max": 8}), Costs(0.04), [Node("a", cpus=8)])
    assert settled(site).min() > 4.8
    assert 4 <= len(site.replicas) <= 5
    assert site.pool.shortage(len(site.replicas), unplaced=False) is None
    assert "needs 4 replicas and has 2: no node has a free core" in site.pool.shortage(2, True)


def levels_while_late(cpu_s):
    """Most records are late, window after window, while the pool has time to spare."""
    site, sharing, levels = topology([1, 1]), Sharing(), []
    for _ in range(20):
        frames = round(3 * min(sharing.level or 5, 5))
        work = Work("worker", 5, 3, frames, 15 - frames, {"net": Usage(5, frames, 0.1)}, cpu_s)
        sharing.measure(site, {"c0": work, "c1": work}, 3, {"net": 1}, cores=2)
        levels.append(sharing.level)
    return levels


def test_cameras_that_fill_the_cpu_themselves_are_slowed_but_only_as_far_as_helps():
    levels = levels_while_late(cpu_s=2.5)
    assert levels[:2] == [None, pytest.approx(5 / 1.3)]
    assert 0.8 < min(levels[1:]) < 1.5


def test_lateness_that_another_program_causes_costs_no_frames():
    assert set(levels_while_late(cpu_s=0.1)) == {None}


def test_a_dead_pool_is_not_overload():
    sharing, work = Sharing(), Work("worker", 5, 0, 6, 9, {"net": Usage(2, 6, failed=2)})
    for _ in range(5):
        sharing.measure(topology([1]), {"c0": work}, 3, {"net": 1}, cores=2)
    assert sharing.level is None
