"""Per-case values from repeated executions. The case stays the unit of every interval."""

import numpy as np
from numpy.typing import ArrayLike

from ._inputs import Floats, check_counts, count_vector
from ._scores import Scores


def pass_hat_k(
    passed: ArrayLike, failed: ArrayLike, missing: ArrayLike | None = None, *, k: int
) -> Scores:
    """Each case's unbiased chance that all of k replicates pass, from its counts of replicates.

    A case with missing replicates is not observed; it lies between their all failing and passing.
    """
    passes, _, unknown, total = _replicate_counts(passed, failed, missing, k)
    low, high = _all_drawn(passes, total, k), _all_drawn(passes + unknown, total, k)
    return Scores(low, high, bounds=(0, 1), observed=unknown == 0)


def pass_at_k(
    passed: ArrayLike, failed: ArrayLike, missing: ArrayLike | None = None, *, k: int
) -> Scores:
    """Each case's unbiased chance that any of k replicates passes. See `pass_hat_k`."""
    _, failures, unknown, total = _replicate_counts(passed, failed, missing, k)
    low, high = 1 - _all_drawn(failures + unknown, total, k), 1 - _all_drawn(failures, total, k)
    return Scores(low, high, bounds=(0, 1), observed=unknown == 0)


def _replicate_counts(
    passed: ArrayLike, failed: ArrayLike, missing: ArrayLike | None, k: int
) -> tuple[Floats, Floats, Floats, Floats]:
    check_counts(least=1, k=k)
    passes = count_vector("passed", passed)
    size = passes.size
    failures = count_vector("failed", failed, size)
    unknown = np.zeros(size) if missing is None else count_vector("missing", missing, size)
    total = passes + failures + unknown
    if (total < k).any():
        raise ValueError(f"k is {k}, but a case has only {total.min():.0f} replicates")
    return passes, failures, unknown, total


def _all_drawn(marked: Floats, total: Floats, k: int) -> Floats:
    """The chance that k draws without replacement are all marked."""
    chance = np.ones(marked.size)
    for drawn in range(k):
        chance *= np.maximum(marked - drawn, 0) / (total - drawn)
    return chance
