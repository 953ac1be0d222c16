"""What is known of each case's bounded score."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._inputs import Floats, check_counts, count_vector, filled, vector


class Scores:
    """Bounded scores, one per case, each known exactly or only to lie in [low, high].

    `Scores(values, bounds=(1, 5))` takes exact values, with NaN for a case that is wholly unknown.
    `Scores(low, high, bounds=...)` takes partial knowledge, with low == high where observed.

    Args:
        bounds: The range that any score could take, fixed before seeing the data.
        observed: Which cases count as observed and enter the estimate; by default all with
            low == high. It does not change the interval's bounds.
        counts: How many cases each entry stands for.
        groups: A label per case (integers are fastest). Groups are then the independent units.
        max_group_size: The most cases that any group could have; by default the largest seen.
    """

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        *,
        bounds: tuple[float, float],
        observed: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        max_group_size: int | None = None,
    ) -> None:
        least, most = self.bounds = float(bounds[0]), float(bounds[1])
        if not (least < most and math.isfinite(most - least)):
            raise ValueError(f"bounds must be two finite numbers in rising order, got {bounds!r}")
        given = vector("scores", low)
        size = given.size
        self.low: Floats = filled(given, least)
        self.high: Floats = filled(given if high is None else vector("high", high, size), most)
        if size and (self.low.min() < least or self.high.max() > most):
            seen = f"{self.low.min():g} to {self.high.max():g}"
            raise ValueError(f"scores run from {seen}, outside the bounds {least:g} to {most:g}")
        if (self.low > self.high).any():
            raise ValueError("a case's low score is above its high score")
        self.observed: NDArray[np.bool_] = self.low == self.high
        if observed is not None:
            self.observed &= vector("observed", observed, size) != 0
        self.counts: Floats | None = (
            None if counts is None else count_vector("counts", counts, size)
        )
        self.groups: NDArray[Any] | None = None if groups is None else np.asarray(groups)
        if self.groups is not None and self.groups.shape != (size,):
            raise ValueError(f"groups must have {size} entries, got shape {self.groups.shape}")
        if max_group_size is not None:
            check_counts(least=1, max_group_size=max_group_size)
        self.max_group_size = max_group_size

    @classmethod
    def from_rate(cls, passed: int, failed: int, missing: int = 0) -> "Scores":
        """Pass/fail cases, as scores of 1 and 0."""
        check_counts(passed=passed, failed=failed, missing=missing)
        return cls([1, 0, np.nan], bounds=(0, 1), counts=[passed, failed, missing])

    @classmethod
    def from_pairs(cls, wins: int, losses: int, ties: int, missing: int = 0) -> "Scores":
        """Paired pass/fail differences. `minus` is tighter where one side of a pair is known."""
        check_counts(wins=wins, losses=losses, ties=ties, missing=missing)
        return cls([1, -1, 0, np.nan], bounds=(-1, 1), counts=[wins, losses, ties, missing])

    def minus(self, baseline: "Scores") -> "Scores":
        """Case-by-case differences, in this object's groups. A half-known pair keeps its half."""
        if baseline.low.size != self.low.size:
            raise ValueError(f"cannot pair {self.low.size} cases with {baseline.low.size}")
        if self.counts is not None or baseline.counts is not None:
            raise ValueError("pairing needs one entry per case, not counts")
        return Scores(
            self.low - baseline.high,
            self.high - baseline.low,
            bounds=(self.bounds[0] - baseline.bounds[1], self.bounds[1] - baseline.bounds[0]),
            observed=self.observed & baseline.observed,
            groups=self.groups,
            max_group_size=self.max_group_size,
        )

    def select(self, which: NDArray[np.bool_] | NDArray[np.intp] | slice) -> "Scores":
        """The entries picked by a mask, an index array or a slice."""
        return Scores(
            self.low[which],
            self.high[which],
            bounds=self.bounds,
            observed=self.observed[which],
            counts=None if self.counts is None else self.counts[which],
            groups=None if self.groups is None else self.groups[which],
            max_group_size=self.max_group_size,
        )

    def grouped(self, groups: ArrayLike | None, max_group_size: int | None = None) -> "Scores":
        """The same scores with these group labels."""
        return Scores(
            self.low,
            self.high,
            bounds=self.bounds,
            observed=self.observed,
            counts=self.counts,
            groups=groups,
            max_group_size=max_group_size,
        )

    @property
    def n_cases(self) -> int:
        return self.low.size if self.counts is None else int(self.counts.sum())

    @property
    def n_observed(self) -> int:
        if self.counts is None:
            return int(np.count_nonzero(self.observed))
        return int(self.counts[self.observed].sum())

    @property
    def mean(self) -> float | None:
        """The mean of the observed cases."""
        if not self.n_observed:
            return None
        weights = None if self.counts is None else self.counts[self.observed]
        return float(np.average(self.low[self.observed], weights=weights))
