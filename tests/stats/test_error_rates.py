"""Fixed-size methods are wrong at most 2.5% of the time on each side, where Wald is not."""

import numpy as np
import pytest
from scipy import stats

from sureval_stats import Scores, mean_interval, quantile_interval, rate_interval

ALPHA = 0.025 + 1e-12


def wald(values, counts):
    mean = np.average(values, weights=counts)
    variance = np.average((np.array(values) - mean) ** 2, weights=counts)
    reach = 1.96 * np.sqrt(variance / sum(counts))
    return mean - reach, mean + reach


def ends(interval):
    return interval.lower, interval.upper


def worst_error(bounds, chances, truths):
    """`chances` has a row per truth and a column per outcome, whose interval is in `bounds`."""
    lower, upper = np.array(bounds).T
    truths = np.asarray(truths)[:, None]
    return max((chances * wrong).sum(axis=1).max() for wrong in (lower > truths, upper < truths))


@pytest.mark.parametrize("n", [5, 30, 200])
def test_rate(n):
    rates, passes = np.linspace(0.001, 0.999, 999), range(n + 1)
    chances = stats.binom.pmf(passes, n, rates[:, None])
    ours = [ends(rate_interval(k, n - k)) for k in passes]
    assert 0.02 < worst_error(ours, chances, rates) <= ALPHA
    assert worst_error([wald([1, 0], [k, n - k]) for k in passes], chances, rates) > ALPHA


@pytest.mark.parametrize(
    ("values", "n", "method"),
    [
        ([1, -1, 0], 10, "dirichlet@1"),
        ([1, -1, 0], 30, "dirichlet@1"),
        ([1, -1, 0], 20, "wealth_mixture@1"),
        ([-1, 0.6, 1], 3, "dirichlet@1"),
        ([-1, 0.6, 1], 8, "dirichlet@1"),
        ([-1, -0.8, 0.3], 20, "dirichlet@1"),
    ],
)
def test_paired_differences_and_three_point_means(values, n, method):
    outcomes = np.array([(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)])
    laws = np.random.default_rng(0).dirichlet([0.5] * 3, 1500)
    chances = stats.multinomial.pmf(outcomes, n, laws[:, None])
    ours = [
        ends(mean_interval(Scores(values, counts=counts, bounds=(-1, 1)), method=method))
        for counts in outcomes
    ]
    assert worst_error(ours, chances, laws @ values) <= ALPHA
    assert worst_error([wald(values, c) for c in outcomes], chances, laws @ values) > ALPHA


def test_scores_with_a_rare_collapse():
    rng = np.random.default_rng(1)
    draws = rng.uniform(0.8, 1, (400, 40)) * (rng.random((400, 40)) > 0.05)
    truth = 0.9 * 0.95
    assert np.mean([mean_interval(Scores(x, bounds=(0, 1))).lower > truth for x in draws]) <= ALPHA
    assert np.mean([wald(x, np.ones(40))[0] > truth for x in draws]) > ALPHA


@pytest.mark.parametrize(
    ("n_groups", "population"), [(20, "collapsing"), (50, "smooth"), (50, "uneven")]
)
def test_groups(n_groups, population):
    rng = np.random.default_rng(5)
    truth = 0.81 if population == "collapsing" else 0.85
    ours, ignoring_groups = [], []
    for _ in range(600):
        rates, sizes = rng.beta(4.25, 0.75, n_groups), 10
        if population == "collapsing":
            rates = 0.9 * (rng.random(n_groups) > 0.1)
        if population == "uneven":
            sizes = rng.integers(2, 11, n_groups)
        groups = np.repeat(np.arange(n_groups), sizes)
        passed = rng.random(groups.size) < rates[groups]
        scores = Scores(passed, bounds=(0, 1), groups=groups, max_group_size=10)
        ours.append(ends(mean_interval(scores)))
        ignoring_groups.append(wald(passed, np.ones(passed.size)))
    chances = np.full((1, 600), 1 / 600)
    assert worst_error(ours, chances, [truth]) <= ALPHA
    assert worst_error(ignoring_groups, chances, [truth]) > ALPHA


@pytest.mark.parametrize("q", [0.1, 0.5, 0.95])
@pytest.mark.parametrize("n", [6, 72, 500])
def test_quantile_ranks_are_the_tightest_valid_ones(n, q):
    found = quantile_interval(np.arange(1, n + 1), q)
    low, high = found.lower or 0, found.upper or n + 1
    # The value of rank r is above the quantile when fewer than r values fall below it.
    assert stats.binom.cdf(low - 1, n, q) <= ALPHA < stats.binom.cdf(low, n, q)
    assert stats.binom.sf(high - 1, n, q) <= ALPHA < stats.binom.sf(high - 2, n, q)
