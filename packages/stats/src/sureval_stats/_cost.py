"""Cost per accepted case: a ratio of two means."""

import numpy as np
from numpy.typing import ArrayLike

from ._dirichlet import DirichletTest
from ._inputs import Floats, check_finite, filled, one_sided, vector
from ._results import Interval, independent_cases
from ._scores import Scores
from ._units import Units


def cost_per_accepted_interval(
    costs: ArrayLike, accepted: ArrayLike, *, ceiling: float | None = None, level: float = 0.95
) -> Interval:
    """Total cost over accepted cases, by the Dirichlet test of "mean(cost - r × accepted) = 0".

    `accepted` is 1 or 0 per case (or the accepted share of its replicates); NaN in either array
    is missing. The upper bound needs `ceiling`, the most that any case could cost, and is None
    without one, if a cost exceeds it, or if nothing was accepted.
    """
    alpha = one_sided(level)
    cost = vector("costs", costs)
    if (cost < 0).any():
        raise ValueError("costs must not be negative")
    if ceiling is not None:
        check_finite("ceiling", ceiling)
        if ceiling <= 0:
            raise ValueError(f"ceiling must be above 0, got {ceiling!r}")
    wins = Scores(vector("accepted", accepted, cost.size), bounds=(0, 1))
    seen = wins.observed & ~np.isnan(cost)
    observed = int(np.count_nonzero(seen))
    assumptions = independent_cases(cost.size - observed)
    estimate = lower = upper = None
    if won := wins.low[seen].sum():
        estimate = float(cost[seen].sum() / won)
    if observed:
        cheapest = filled(cost, 0.0)
        unit = float(cheapest.mean()) or 1.0
        lower = unit * _lowest_ratio(cheapest / unit, wins.high, alpha)
        if ceiling is not None and cheapest.max() <= ceiling:
            assumptions = (*assumptions, "declared_cost_ceiling")
            if per_ceiling := _lowest_ratio(wins.low, filled(cost, ceiling) / ceiling, alpha):
                upper = ceiling / per_ceiling
    return Interval(
        estimate=estimate,
        lower=lower,
        upper=upper,
        level=level,
        method="dirichlet_ratio@1",
        n_observed=observed,
        n_missing=cost.size - observed,
        assumptions=assumptions,
    )


def _lowest_ratio(top: Floats, bottom: Floats, alpha: float) -> float:
    """A lower bound on mean(top) / mean(bottom), where top >= 0 and 0 <= bottom <= 1."""
    share = Units.sized(top, top + bottom, 1.0).lower_bound(alpha, DirichletTest())
    return share / (1 - share)
