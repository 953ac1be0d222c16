"""The Dirichlet test: Gaffke's p-value, by integrating along a contour through the saddle point."""

import math

import numpy as np
import scipy

from ._inputs import Floats

CELLS = 2048
_BINNING_ERROR = 1e-10
_MOST_NODES = 2**17
_MOST_BLOCK_ENTRIES = 2**18


class DirichletTest:
    def compress(self, values: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """At most CELLS values, lowered by enough to pay for merging them."""
        if values.size <= CELLS:
            return values, counts
        width = float(np.ptp(values)) / CELLS
        means, merged = cell_means(values, counts, CELLS)
        return means - 7 * width / math.sqrt(counts.sum()), merged

    def p_value(self, gaps: Floats, counts: Floats, floor: float) -> float:
        """P(sum of gap × Gamma(count) <= 0), with one more gap at `floor`, the lowest possible."""
        chance = _chance_when_steady(gaps, counts, -floor)
        if chance is None:
            chance = _chance_not_positive(np.append(gaps, floor), np.append(counts, 1.0))
        return min(1.0, chance + _BINNING_ERROR)


def cell_means(values: Floats, counts: Floats, cells: int) -> tuple[Floats, Floats]:
    """Cut the span into equal cells; give the mean and count of each cell that is not empty."""
    least = values.min()
    span = float(values.max() - least) or 1.0
    cell = np.minimum(((values - least) * (cells / span)).astype(np.intp), cells - 1)
    merged = np.bincount(cell, counts).astype(np.float64)
    used = merged > 0
    return np.bincount(cell, values * counts)[used] / merged[used], merged[used]


def _chance_when_steady(gaps: Floats, counts: Floats, depth: float) -> float | None:
    """A closed form for gaps that are tiny beside the floor, where the integral crawls.

    With Y the sum without the floor, in units of its depth, the chance is E[min(1, exp(-Y))].
    E[exp(-Y)] is never smaller, and the same where Y is almost never negative.
    """
    if np.abs(gaps).max(initial=0) >= depth / 2:
        return None
    steps = gaps / depth
    variance = float(counts @ steps**2)
    # Below this variance, Y can be negative only where the chance is too large to matter.
    if variance > 0.01:
        tilt = min(float(counts @ steps) / variance, 0.9 / float(np.abs(steps).max()))
        if tilt < 1 or counts @ np.log1p(tilt * steps) < 25:  # Chernoff's bound on the excess
            return None
    return math.exp(-max(0.0, float(counts @ np.log1p(steps))))


def _chance_not_positive(gaps: Floats, counts: Floats) -> float:
    up, down = gaps > 0, gaps < 0
    if not up.any():
        return 1.0
    if not down.any():
        return 0.0
    gains, losses = gaps[up], -gaps[down]
    n_up, n_down = counts[up].sum(), counts[down].sum()
    if gains.min() == gains.max() and losses.min() == losses.max():
        return float(scipy.special.betainc(n_up, n_down, losses[0] / (gains[0] + losses[0])))
    # With few terms the integrand decays slowly, and the exact recursion is the faster way.
    if n_up * n_down <= 1000 and not (counts % 1).any():
        repeats = counts.astype(np.intp)
        return _race(gains.repeat(repeats[up]).tolist(), losses.repeat(repeats[down]).tolist())
    return _integrate(gaps[up | down] / losses.max(), counts[up | down])


def _race(gains: list[float], losses: list[float]) -> float:
    """The chance that a chain of exponential waits with means `gains` ends before `losses`."""
    chance = [1.0] * len(losses)
    for gain in gains:
        previous = 0.0
        for j, loss in enumerate(losses):
            previous = chance[j] = (loss * chance[j] + gain * previous) / (gain + loss)
    return chance[-1]


def _saddle(gaps: Floats, counts: Floats) -> float:
    """The root in (0, 1) of sum(c·d / (1 + s·d)) + 1/s. Any s is valid; this one is stable."""
    low, high = 0.0, 1.0
    s = min(0.5, 2 / math.sqrt(counts @ gaps**2))
    for _ in range(100):
        tilted = gaps / (1 + s * gaps)
        slope = float(counts @ tilted) + 1 / s
        curvature = float(counts @ tilted**2) + 1 / s**2
        if slope**2 < 1e-6 * curvature:
            break
        low, high = (s, high) if slope > 0 else (low, s)
        newton = s + slope / curvature
        s = newton if low < newton < high else (low + high) / 2
    return s


def _integrate(gaps: Floats, counts: Floats) -> float:
    """The trapezoid rule. Its step can only raise the result, and `rest` covers what it omits."""
    s = _saddle(gaps, counts)
    tilted = gaps / (1 + s * gaps)
    scale = math.exp(-(counts @ np.log1p(s * gaps)))
    step = 0.2 / math.sqrt(counts @ tilted**2 + 1 / s**2)
    total, done, block = 1 / (2 * s), 0, 48
    while True:
        t = step * np.arange(done + 1, done + block + 1)
        angles = np.outer(t, tilted)
        squares = angles**2
        size = np.exp(-0.5 * (np.log1p(squares) @ counts))
        phase = np.arctan(angles) @ counts
        total += float(np.sum(size * (s * np.cos(phase) - t * np.sin(phase)) / (s**2 + t**2)))
        done += block
        rest = float(size[-1] / (counts @ (squares[-1] / (1 + squares[-1]))))
        if scale * rest < 1e-11 or done >= _MOST_NODES:
            return scale / math.pi * (step * total + rest)
        block = min(2 * block, _MOST_BLOCK_ENTRIES // gaps.size)
