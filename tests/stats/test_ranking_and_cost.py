import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

from sureval_stats import (
    average_precision_interval,
    cost_per_accepted_interval,
    roc_auc_difference_interval,
    roc_auc_interval,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def smooth(rng, n):
    labels = rng.random(n) < 0.3
    return labels, 1.5 * labels + rng.normal(size=n)


def tied(rng, n):
    labels, scores = smooth(rng, n)
    return labels, np.round(scores / 2)


def rarely_blind(rng, n):
    """Perfect but for a few positives ranked last, which a small sample often lacks."""
    labels = rng.random(n) < 0.3
    return labels, rng.random(n) + labels * np.where(rng.random(n) < 0.06, -1, 1)


def worst_error(intervals, truth):
    wrong = [(one.lower > truth, one.upper < truth) for one in intervals if one.lower is not None]
    return np.sum(wrong, axis=0).max() / len(intervals)


@pytest.mark.parametrize("population", [smooth, tied, rarely_blind])
@pytest.mark.parametrize(
    ("interval", "reference"),
    [(roc_auc_interval, roc_auc_score), (average_precision_interval, average_precision_score)],
)
def test_ranking_estimates_and_coverage(interval, reference, population):
    rng = np.random.default_rng(0)
    many = population(rng, 200_000)
    truth, found = reference(*many), interval(*many)
    assert found.estimate == pytest.approx(truth)
    assert truth - 0.04 < found.lower < truth < found.upper < truth + 0.04
    for n in (30, 300):
        assert worst_error([interval(*population(rng, n)) for _ in range(200)], truth) <= 0.025


def test_a_perfect_sample_is_not_a_perfect_auc():
    found = roc_auc_interval([1] * 20 + [0] * 50, range(70, 0, -1))
    assert (found.lower, found.upper) == pytest.approx((0.025 ** (1 / 20), 1))


@pytest.mark.parametrize("flipped", [False, True])
def test_auc_difference_coverage_and_power(flipped):
    rng = np.random.default_rng(1)

    def draw(n):
        labels, candidate = smooth(rng, n)
        baseline = candidate + rng.normal(size=n)
        return (~labels, -candidate, -baseline) if flipped else (labels, candidate, baseline)

    truth = stats.norm.cdf(1.5 / np.sqrt(2)) - stats.norm.cdf(1.5 / 2)
    assert worst_error([roc_auc_difference_interval(*draw(80)) for _ in range(200)], truth) <= 0.025
    labels, candidate, baseline = draw(10_000)
    found = roc_auc_difference_interval(labels, candidate, baseline)
    expected = roc_auc_score(labels, candidate) - roc_auc_score(labels, baseline)
    assert found.estimate == pytest.approx(expected)
    assert 0.04 < found.lower < truth < found.upper < 0.13


def test_auc_difference_allows_for_a_rare_blind_spot():
    rng = np.random.default_rng(2)
    draws = [rarely_blind(rng, 60) for _ in range(200)]
    found = [roc_auc_difference_interval(labels, scores, labels) for labels, scores in draws]
    assert np.mean([one.estimate == 0 for one in found]) > 0.2  # Wald would be certain of a tie
    assert worst_error(found, -0.06) <= 0.025


@pytest.mark.parametrize("interval", [roc_auc_interval, average_precision_interval])
def test_ranking_needs_both_classes_and_says_what_it_left_out(interval):
    found = interval([1, 1, 0, None], [0.3, 0.4, None, 0.2])
    assert (found.estimate, found.lower, found.upper) == (None, None, None)
    assert (found.n_observed, found.n_missing) == (2, 2)
    assert "missing_completely_at_random" in found.assumptions


def test_cost_per_accepted_covers_rare_expensive_failures():
    rng = np.random.default_rng(3)
    found = []
    for _ in range(400):
        runaway = rng.random(60) < 0.03
        accepted = ~runaway & (rng.random(60) < 0.8)
        found.append(cost_per_accepted_interval(np.where(runaway, 1, 0.02), accepted, ceiling=1))
    assert worst_error(found, (0.03 + 0.97 * 0.02) / (0.97 * 0.8)) <= 0.025


def test_at_a_flat_price_cost_per_accepted_inverts_the_rate():
    found = cost_per_accepted_interval([2] * 50, [1] * 45 + [0] * 5, ceiling=2)
    assert (found.estimate, found.upper) == pytest.approx((2 / 0.9, 2 / 0.7818646335657977))


def test_cost_per_accepted_has_an_upper_bound_only_under_a_ceiling():
    costs, accepted = [0.1, 0.3] * 20, [1, 1, 1, 0] * 10
    found = cost_per_accepted_interval(costs, accepted, ceiling=0.5)
    assert 0 < found.lower < found.estimate < found.upper
    assert cost_per_accepted_interval(costs, accepted).upper is None
    assert cost_per_accepted_interval(costs, accepted, ceiling=0.2).upper is None
    nothing = cost_per_accepted_interval(costs, [0] * 40, ceiling=0.5)
    assert (nothing.estimate, nothing.upper) == (None, None) and nothing.lower > 1
    partial = cost_per_accepted_interval([None, *costs[1:]], [*accepted[:-1], None], ceiling=0.5)
    assert partial.lower < found.lower and found.upper < partial.upper and partial.n_missing == 2
