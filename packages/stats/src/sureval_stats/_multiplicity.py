"""Many tests at once: families of rules, and slices."""

import numpy as np
from numpy.typing import ArrayLike

from ._binomial import log_choose
from ._inputs import Floats, check_counts, check_probability, vector
from ._means import Stopping, choose_test
from ._results import DIRICHLET
from ._scores import Scores
from ._units import sides


def holm(p_values: ArrayLike, alpha: float) -> list[bool]:
    """Which tests reject, with a chance of at most `alpha` of any wrong rejection.

    Pass the whole family's p-values. For one-sided ones, `alpha` is `(1 - level) / 2`.
    """
    check_probability("alpha", alpha)
    p = _checked(p_values)
    ordered = np.sort(p)
    missed = ordered[ordered > alpha / np.arange(p.size, 0, -1)]
    return [bool(rejected) for rejected in p < missed.min(initial=np.inf)]


def benjamini_yekutieli(p_values: ArrayLike, rate: float = 0.10) -> list[bool]:
    """Which tests are discoveries at this false discovery rate, under any dependence."""
    check_probability("rate", rate)
    p = _checked(p_values)
    ordered, ranks = np.sort(p), np.arange(1, p.size + 1)
    met = ordered[ordered * p.size * np.sum(1 / ranks) <= rate * ranks]
    return [bool(found) for found in p <= met.max(initial=-np.inf)]


def rate_slice_p_value(passed: int, failed: int, rest_passed: int, rest_failed: int) -> float:
    """Fisher's exact two-sided test that a slice of independent cases passes as often as the rest.

    This is the doubled smaller tail. For grouped or early-stopped cases use `slice_p_value`.
    """
    check_counts(passed=passed, failed=failed, rest_passed=rest_passed, rest_failed=rest_failed)
    size, rest, passes = passed + failed, rest_passed + rest_failed, passed + rest_passed
    # The hypergeometric law has no mass worth counting beyond ten binomial deviations.
    centre, reach = size * passes // max(1, size + rest), 5 * int(size**0.5) + 30
    first, last = max(0, passes - rest, centre - reach), min(size, passes, centre + reach)
    k = np.arange(first, last + 1, dtype=np.float64)
    logs = log_choose(size, k) + log_choose(rest, passes - k)
    chance = np.exp(logs - logs.max())
    tail = min(chance[k <= passed].sum(), chance[k >= passed].sum())
    return min(1.0, float(2 * tail / chance.sum()))


def slice_p_value(inside: Scores, rest: Scores, *, stopping: Stopping | None = None) -> float:
    """A two-sided p-value for "the slice has the same mean as the rest".

    It asks how confident the two intervals can be and still lie on either side of a point between
    them, so it holds with missing cases, early stopping and groups that straddle the slice.
    """
    if inside.bounds != rest.bounds:
        raise ValueError(f"the bounds differ: {inside.bounds} and {rest.bounds}")
    if inside.mean is None or rest.mean is None:
        return 1.0
    test, share = choose_test(DIRICHLET, stopping)
    higher, lower = (inside, rest) if inside.mean > rest.mean else (rest, inside)
    rising, falling = sides(higher)[0], sides(lower)[1]
    (top, top_error), (mirrored, bottom_error) = rising.centre(), falling.centre()
    gap = top - (1 - mirrored)
    if gap <= 0:
        return 1.0
    between = top - gap * top_error / (top_error + bottom_error)
    worse = max(rising.p_value(between, test), falling.p_value(1 - between, test))
    return min(1.0, 4 * worse / share)  # four bounds could each be wrong


def _checked(p_values: ArrayLike) -> Floats:
    p = vector("p_values", p_values)
    if not ((p >= 0) & (p <= 1)).all():
        raise ValueError("p_values must be between 0 and 1")
    return p
