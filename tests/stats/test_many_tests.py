import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

from sureval_stats import (
    Scores,
    benjamini_yekutieli,
    holm,
    rate_p_values,
    rate_slice_p_value,
    slice_p_value,
)

quick = settings(derandomize=True, deadline=None, max_examples=50)


def test_holm_stops_at_the_first_miss():
    assert holm([0.021, 0.001, 0.02], 0.025) == [False, True, False]
    assert holm([0.025, 0.001, 0.012], 0.025) == [True, True, True]
    assert holm([], 0.025) == benjamini_yekutieli([]) == []


def test_ten_slices_on_their_threshold_rarely_fail_under_holm():
    p_value = np.array([rate_p_values(k, 200 - k, null=0.8).below for k in range(201)])
    families = p_value[np.random.default_rng(0).binomial(200, 0.8, (4000, 10))]
    assert np.mean([any(holm(family, 0.025)) for family in families]) <= 0.025
    assert np.mean((families <= 0.025).any(axis=1)) > 0.1


@quick
@given(st.lists(st.floats(0.0001, 0.099), min_size=1, max_size=12))
def test_benjamini_yekutieli_matches_scipy(p_values):
    expected = np.atleast_1d(stats.false_discovery_control(p_values, method="by")) <= 0.1
    assert benjamini_yekutieli(p_values) == expected.tolist()


@quick
@given(*[st.integers(1, 40) | st.integers(1, 5000)] * 4)
def test_rate_slice_test_is_fishers(a, b, c, d):
    tails = [stats.fisher_exact([[a, b], [c, d]], side).pvalue for side in ("less", "greater")]
    assert rate_slice_p_value(a, b, c, d) == pytest.approx(min(1, 2 * min(tails)), abs=1e-12)


def test_equal_means_with_unequal_shapes_are_not_called_different():
    rng = np.random.default_rng(1)
    ours, welch = [], []
    for _ in range(400):
        inside = rng.uniform(0.98, 1, 30) * (rng.random(30) > 0.05)
        rest = 0.99 * 0.95 + rng.uniform(-0.05, 0.05, 300)
        ours.append(slice_p_value(Scores(inside, bounds=(0, 1)), Scores(rest, bounds=(0, 1))))
        welch.append((inside.mean() - rest.mean()) / stats.sem(inside) > 2.5)
    assert np.mean(np.array(ours) <= 0.05) <= 0.05 < np.mean(welch)


def test_a_slice_that_fell_stands_out_unless_groups_or_missing_cases_explain_it():
    inside, rest = Scores.from_pairs(0, 19, 11), Scores.from_pairs(50, 4, 216)
    assert slice_p_value(inside, rest) == slice_p_value(rest, inside) < 1e-4
    assert slice_p_value(inside.grouped([1, 1, 2, 2]), rest) > 0.1
    assert slice_p_value(Scores.from_pairs(0, 19, 11, missing=30), rest) == 1
    assert slice_p_value(Scores.from_pairs(0, 0, 0), rest) == rate_slice_p_value(0, 0, 5, 5) == 1
