"""The wealth test: a mixture of bets against the null mean, valid whenever sampling stops."""

import math

import numpy as np

from ._inputs import Floats

_BETS = 24
_KNOTS = 1024


class WealthTest:
    def __init__(self, horizon: int | None = None) -> None:
        """`horizon` is the most observations there could be; by default, as many as there are."""
        self._horizon = horizon

    def compress(self, values: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Split each value between its two nearest knots, which can only lower the log wealth."""
        if values.size <= _KNOTS:
            return values, counts
        least, most = values.min(), values.max()
        position = (values - least) * ((_KNOTS - 1) / (float(most - least) or 1.0))
        left = np.minimum(position.astype(np.intp), _KNOTS - 2)
        to_right = counts * (position - left)
        merged = np.bincount(left, counts - to_right, _KNOTS).astype(np.float64)
        merged += np.bincount(left + 1, to_right, _KNOTS)
        return np.linspace(least, most, _KNOTS), merged

    def p_value(self, gaps: Floats, counts: Floats, floor: float) -> float:
        """One over the wealth (Ville's inequality). No gap could have been below `floor`."""
        if floor == 0:
            return 0.0 if (gaps > 0).any() else 1.0
        smallest = 0.5 / math.sqrt(self._horizon or counts.sum())
        bets = smallest * (0.95 / smallest) ** (np.arange(_BETS) / (_BETS - 1))
        logs = np.log1p(np.outer(bets, gaps / -floor)) @ counts + np.log(bets / bets.sum())
        return math.exp(-max(0.0, float(np.logaddexp.reduce(logs))))
