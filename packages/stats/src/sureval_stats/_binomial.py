"""Exact binomial probabilities and bounds."""

import math

import numpy as np
import scipy  # loads scipy.special on first use

from ._inputs import Floats


def lower_bound(successes: float, trials: float, alpha: float) -> float:
    """The one-sided Clopper–Pearson lower bound."""
    if successes == 0:
        return 0.0
    if successes == trials:  # a clean run then never waits for scipy.special to load
        return math.pow(alpha, 1 / trials)
    return float(scipy.special.betaincinv(successes, trials - successes + 1, alpha))


def upper_bound(successes: float, trials: float, alpha: float) -> float:
    """The one-sided Clopper–Pearson upper bound."""
    if successes == trials:
        return 1.0
    return float(scipy.special.betaincinv(successes + 1, trials - successes, 1 - alpha))


def at_least(successes: int, trials: int, rate: float) -> float:
    """P(Binomial(trials, rate) >= successes)."""
    if successes <= 0:
        return 1.0
    if successes > trials:
        return 0.0
    return float(scipy.special.betainc(successes, trials - successes + 1, rate))


def at_most(successes: int, trials: int, rate: float) -> float:
    """P(Binomial(trials, rate) <= successes)."""
    return at_least(trials - successes, trials, 1 - rate)


def log_choose(n: float, k: Floats) -> Floats:
    gammaln = scipy.special.gammaln
    return np.asarray(math.lgamma(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))


def probabilities(trials: int, rate: float) -> tuple[int, Floats]:
    """The first count that matters and the probabilities from it on; the rest is under 1e-17."""
    reach = 9 * math.sqrt(trials * rate * (1 - rate)) + 30
    first = max(0, int(trials * rate - reach))
    k = np.arange(first, min(trials, int(trials * rate + reach)) + 1, dtype=np.float64)
    logs = scipy.special.xlogy(k, rate) + scipy.special.xlog1py(trials - k, -rate)
    return first, np.exp(log_choose(trials, k) + logs)
