"""Quantiles, bounded by order statistics."""

import math
from bisect import bisect_left

import numpy as np
from numpy.typing import ArrayLike

from ._binomial import at_least, at_most
from ._inputs import check_probability, one_sided, vector
from ._results import Interval, independent_cases


def quantile_interval(values: ArrayLike, q: float, *, level: float = 0.95) -> Interval:
    """The nearest-rank q-quantile and its distribution-free bounds. NaN is a missing case.

    A side is None when the cases are too few, or too many are missing. In a run that may stop
    at any of k looks, pass `level=1 - (1 - level) / k`.
    """
    alpha = one_sided(level)
    check_probability("q", q)
    everything = vector("values", values)
    seen = np.sort(everything[~np.isnan(everything)])
    cases, missing = everything.size, everything.size - seen.size

    def ranked(rank: int) -> float | None:
        return float(seen[rank - 1]) if 1 <= rank <= seen.size else None

    ranks = range(cases + 1)
    low = bisect_left(ranks, True, key=lambda k: at_most(k, cases, q) >= alpha)
    high = bisect_left(ranks, True, key=lambda k: at_least(k + 1, cases, q) <= alpha) + 1
    return Interval(
        # 0.07 * 100 is just above 7 in floating point.
        estimate=ranked(max(1, math.ceil(round(q * seen.size, 8)))),
        lower=ranked(low - missing),
        upper=ranked(high),
        level=level,
        method="order_statistic_quantile@1",
        n_observed=seen.size,
        n_missing=missing,
        assumptions=independent_cases(missing),
    )
