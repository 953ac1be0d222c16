"""One pass rate at a fixed size."""

from . import _binomial
from ._inputs import check_counts, one_sided
from ._results import CLOPPER_PEARSON, Interval, independent_cases


def rate_interval(passed: int, failed: int, missing: int = 0, *, level: float = 0.95) -> Interval:
    """Clopper–Pearson, with missing cases failing for the lower bound and passing for the upper."""
    alpha = one_sided(level)
    check_counts(passed=passed, failed=failed, missing=missing)
    observed = int(passed + failed)
    cases = observed + missing
    return Interval(
        estimate=int(passed) / observed if observed else None,
        lower=_binomial.lower_bound(passed, cases, alpha) if observed else None,
        upper=_binomial.upper_bound(passed + missing, cases, alpha) if observed else None,
        level=level,
        method=CLOPPER_PEARSON,
        n_observed=observed,
        n_missing=int(missing),
        assumptions=independent_cases(missing),
    )
