import itertools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from sureval_stats import (
    Scores,
    Stopping,
    mean_interval,
    mean_p_values,
    pass_at_k,
    pass_hat_k,
    quantile_interval,
    rate_interval,
    subtract_intervals,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
quick = settings(derandomize=True, deadline=None, max_examples=60)
unit_scores = st.lists(st.floats(0, 1), min_size=1, max_size=30)
designs = st.sampled_from(
    [
        {},
        {"method": "wealth_mixture@1"},
        {"stopping": Stopping(suite_size=100, finished=False)},
        {"stopping": Stopping(suite_size=100, finished=True)},
    ]
)


def unit(values, **options):
    return Scores(values, bounds=(0, 1), **options)


@quick
@given(unit_scores, designs, st.integers(1, 4))
def test_interval_holds_the_estimate_and_ignores_order(values, design, group_size):
    scores = unit(values, groups=np.arange(len(values)) // group_size)
    found = mean_interval(scores, **design)
    assert 0 <= found.lower <= found.estimate + 1e-12 <= found.upper + 2e-12 <= 1 + 2e-12
    assert found.lower < found.upper
    backwards = mean_interval(scores.select(slice(None, None, -1)), **design)
    assert (backwards.lower, backwards.upper) == pytest.approx((found.lower, found.upper), abs=1e-8)


@quick
@given(unit_scores, designs, st.integers(1, 4), st.floats(-0.5, 1.5))
def test_p_values_agree_with_the_interval(values, design, group_size, null):
    scores = unit(values, groups=np.arange(len(values)) // group_size)
    found, p = mean_interval(scores, **design), mean_p_values(scores, null=null, **design)
    if min(abs(null - found.lower), abs(null - found.upper)) > 1e-8:
        assert (p.above <= 0.025, p.below <= 0.025) == (found.lower > null, found.upper < null)


@quick
@given(unit_scores, st.lists(st.floats(0, 1), min_size=1, max_size=4), designs)
def test_every_completion_of_missing_cases_lies_inside(values, hidden, design):
    partial = mean_interval(unit([*values, *[None] * len(hidden)]), **design)
    complete = mean_interval(unit(values + hidden), **design)
    assert partial.lower <= complete.lower + 1e-8 and complete.upper <= partial.upper + 1e-8
    assert partial.estimate == pytest.approx(np.mean(values))
    assert (partial.n_observed, partial.n_missing) == (len(values), len(hidden))


@quick
@given(st.integers(1, 500), st.integers(0, 500), st.integers(0, 9), st.floats(0.01, 0.999))
def test_dirichlet_is_clopper_pearson_on_verdicts(passed, failed, missing, level):
    rate = rate_interval(passed, failed, missing, level=level)
    mean = mean_interval(Scores.from_rate(passed, failed, missing), level=level)
    assert (mean.lower, mean.upper) == pytest.approx((rate.lower, rate.upper), abs=1e-7)


def test_identical_systems_are_not_certainly_equal():
    same = unit([1, 0] * 15)
    found = mean_interval(same.minus(same))
    reach = 1 - 0.025 ** (1 / 30)
    assert (found.lower, found.estimate, found.upper) == pytest.approx((-reach, 0, reach))


def test_a_half_known_pair_keeps_its_half():
    difference = unit([None, 1, None, 1]).minus(unit([1, None, None, 0]))
    assert difference.low.tolist() == [-1, 0, -1, 1]
    assert difference.high.tolist() == [0, 1, 1, 1]
    assert (difference.n_observed, difference.mean) == (1, 1)


def test_groups_are_case_weighted_and_record_what_they_assume():
    scores = unit([1, 0, 1, 0], counts=[5, 5, 900, 100], groups=["a", "a", "b", "b"])
    found = mean_interval(scores)
    assert (found.estimate, found.n_groups) == (pytest.approx(905 / 1010), 2)
    assert found.method == "dirichlet_clustered@1"
    assert "no_larger_group_exists" in found.assumptions
    declared = mean_interval(scores.grouped(scores.groups, 5000))
    assert declared.lower < found.lower and "declared_largest_group" in declared.assumptions


def test_groups_of_one_are_plain_cases():
    values = [0.2, 0.9, 0.7]
    assert mean_interval(unit(values, groups=[1, 2, 3])) == mean_interval(unit(values))


@pytest.mark.parametrize(
    "found",
    [
        rate_interval(0, 0),
        rate_interval(0, 0, 5),
        mean_interval(unit([])),
        mean_interval(unit([], groups=[])),
        mean_interval(unit([None, None], groups=[1, 1])),
        quantile_interval([], 0.5),
        quantile_interval([None] * 20, 0.5),
    ],
)
def test_no_observations_give_no_interval(found):
    assert (found.estimate, found.lower, found.upper, found.n_observed) == (None, None, None, 0)


def test_unpaired_difference_adds_the_errors():
    new, old = rate_interval(90, 10, level=0.975), rate_interval(40, 40, level=0.975)
    found = subtract_intervals(new, old)
    assert (found.lower, found.upper) == (new.lower - old.upper, new.upper - old.lower)
    assert (found.level, found.estimate) == (0.95, pytest.approx(0.4))


def test_quantile_is_the_nearest_rank():
    assert quantile_interval(np.arange(1, 101), 0.07).estimate == 7
    assert quantile_interval([3, 1, 2, None], 0.5).estimate == 2


@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.parametrize(("estimator", "rule"), [(pass_at_k, any), (pass_hat_k, all)])
def test_pass_k_averages_over_subsets_of_replicates(estimator, rule, k):
    passed = np.arange(5)
    expected = [
        np.mean([rule(subset) for subset in itertools.combinations(np.arange(4) < count, k)])
        for count in passed
    ]
    assert estimator(passed, 4 - passed, k=k).low == pytest.approx(expected)
    one_missing = estimator(passed[:4], 3 - passed[:4], [1] * 4, k=k)
    assert one_missing.low == pytest.approx(expected[:4])
    assert one_missing.high == pytest.approx(expected[1:])
    assert one_missing.n_observed == 0
