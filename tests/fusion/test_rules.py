import numpy as np
import pytest

from passerby.errors import InputError
from passerby.fusion.rules import combine

NAN = np.nan
VOTES = np.array([[0.9, 0.5, 0.4], [0.8, 0, 0.4], [NAN, 0.6, NAN], [0, 0, NAN], [NAN] * 3])


@pytest.mark.parametrize(
    ("rule", "scores"),
    [
        ("weighted", [0.6, 0.4, 0.6]),
        ("average", [0.6, 0.6, 0.6]),
        ("product", [0.18, 0.32, 0.6]),
        ("minimum", [0.4, 0.4, 0.6]),
        ("maximum", [0.9, 0.8, 0.6]),
        ("median", [0.5, 0.6, 0.6]),
    ],
)
def test_each_rule_with_and_without_a_majority(rule, scores):
    assert combine(VOTES, rule) == pytest.approx([*scores, 0, 0])
    assert combine(VOTES, rule, min_matches=2) == pytest.approx([*scores[:2], 0, 0, 0])


def test_only_experts_that_looked_carry_weight():
    assert combine(VOTES, "weighted", np.array([2, 1, 1]))[:3] == pytest.approx([0.675, 0.5, 0.6])


def test_an_unknown_rule_is_named():
    with pytest.raises(InputError, match="'mean'"):
        combine(VOTES, "mean")
