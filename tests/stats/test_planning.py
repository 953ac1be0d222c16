import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from sureval_stats import (
    Plan,
    Scores,
    cases_needed,
    fewest_cases,
    mean_interval,
    passes_needed,
    rate_interval,
)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(1, 60), st.floats(0, 1))
def test_passes_match_the_interval(n, limit):
    found = {k: rate_interval(k, n - k) for k in range(n + 1)}
    assert passes_needed(n, limit) == min(
        (k for k in found if found[k].lower >= limit), default=None
    )


def test_fewest_cases():
    assert [fewest_cases(q) for q in (0, 0.5, 0.9, 0.95, 0.99, 1)] == [1, 6, 36, 72, 368, None]
    assert cases_needed(Scores.from_rate(30, 0), minimum=0.95) == Plan(
        total=72, more=42, outcome="pass"
    )


def verdict(scores, times, method, minimum=-np.inf, maximum=np.inf):
    """The verdict on `times` copies of the cases, each copy in groups of its own."""
    copy, entry = np.divmod(np.arange(times * scores.low.size), scores.low.size)
    copies = scores.select(entry)
    if scores.groups is not None:
        copies = copies.grouped(copies.groups + 1000 * copy)
    found = mean_interval(copies, method=method)
    if found.lower >= minimum and found.upper <= maximum:
        return "pass"
    return "fail" if found.upper < minimum or found.lower > maximum else None


@pytest.mark.parametrize("method", ["dirichlet@1", "wealth_mixture@1"])
@pytest.mark.parametrize(
    ("scores", "limits", "outcome"),
    [
        (Scores.from_rate(9, 1), {"minimum": 0.85}, "pass"),
        (Scores.from_rate(15, 4, 1), {"minimum": 0.85}, "fail"),
        (Scores.from_rate(1, 19), {"maximum": 0.1}, "pass"),
        (Scores.from_pairs(6, 4, 90), {"minimum": 0}, "pass"),
        (Scores.from_pairs(1, 1, 18), {"minimum": -0.05, "maximum": 0.02}, "pass"),
        (Scores.from_pairs(3, 1, 16), {"minimum": -0.05, "maximum": 0.05}, "fail"),
        (Scores(np.linspace(1, 5, 200), bounds=(1, 5)), {"minimum": 2.95}, "pass"),
        (Scores([1, 1, 1, 0, 1], bounds=(0, 1), groups=[0, 0, 0, 1, 1]), {"minimum": 0.7}, "pass"),
    ],
)
def test_the_planned_size_is_the_first_that_decides(scores, limits, outcome, method):
    plan = cases_needed(scores, method=method, **limits)
    assert (plan.outcome, plan.more) == (outcome, plan.total - scores.n_cases)
    times = -(-plan.total // scores.n_cases)
    assert verdict(scores, times, method, **limits) == outcome
    assert verdict(scores, times - 1, method, **limits) is None


@pytest.mark.parametrize(
    ("scores", "minimum"),
    [
        (Scores.from_rate(8, 2), 0.8),
        (Scores.from_rate(7, 3), 0.7),
        (Scores.from_rate(10, 0), 1),
        (Scores.from_rate(75, 5, 20), 0.8),
        (Scores.from_rate(0, 0, 5), 0.8),
        (Scores.from_pairs(0, 0, 30), 0),
        (Scores.from_pairs(4, 4, 30), 0),
    ],
)
def test_no_size_would_do(scores, minimum):
    assert cases_needed(scores, minimum=minimum) is None


def test_a_decided_rule_needs_no_more():
    assert cases_needed(Scores.from_rate(99, 1), minimum=0.8).more == 0
    assert cases_needed(Scores.from_rate(0, 5), minimum=0) == Plan(total=5, more=0, outcome="pass")
    assert cases_needed(Scores.from_rate(4, 1), minimum=1) == Plan(total=5, more=0, outcome="fail")
