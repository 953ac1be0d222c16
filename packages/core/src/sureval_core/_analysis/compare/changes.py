"""The pairs of a comparison, one by one."""

from typing import Literal

import numpy as np

from sureval_protocols import MOST_PAIRS_LISTED, PairedCase

from ..estimate.catalog import Metric
from ..estimate.sample import CRASHED, EXCLUDED, NOT_RUN, OBSERVED, UNSCORED, Mask, Sample
from .pairing import ABSENT, Pairing

_MISSING = {NOT_RUN: "not_run", UNSCORED: "evaluator_error", CRASHED: "execution_error"}


def paired_cases(
    metric: Metric, pairing: Pairing, arms: tuple[Sample, Sample], pairs: Sample
) -> list[PairedCase]:
    """Broken cases, then fixed ones, each with the largest changes first; then the rest."""
    ours, theirs = arms
    gain = -pairs.value if metric.lower_is_better else pairs.value
    if not metric.is_mean:
        # No single case gains or loses a quantile or a ranking.
        gain = np.zeros(pairs.size)
    elif metric.range and (pairs.state == CRASHED).any():
        # A case that crashes has lost all that it had.
        worst = (metric.versions[0].score_range or (0.0, 1.0))[metric.lower_is_better]
        for arm, other, sign in ((ours, theirs, -1), (theirs, ours, 1)):
            crashed = (arm.state == CRASHED) & (other.state == OBSERVED)
            gain = np.where(crashed, sign * np.abs(other.value - worst), gain)
    unchanged = ~(np.abs(gain) > 0)

    def record(row: int, change: Literal["fixed", "broken"] | None) -> PairedCase:
        state = pairs.state[row]
        status: Literal["observed", "missing", "excluded"] = "observed"
        reason = None
        if state == EXCLUDED and pairs.reason is not None:
            status, reason = "excluded", pairs.reasons[pairs.reason[row]]
        elif state != OBSERVED:
            side = "candidate" if ours.state[row] == state else "baseline"
            status, reason = "missing", f"{side}_{_MISSING[state]}"
            if pairing.in_candidate[row] == ABSENT:
                reason = "not_in_candidate"
        return PairedCase(
            metric=metric.id,
            scenario_id=pairing.case_id(row),
            status=status,
            reason=reason,
            change=change,
            candidate=_known(ours, row),
            baseline=_known(theirs, row),
        )

    kinds: list[tuple[Mask, Literal["fixed", "broken"] | None]] = [
        (gain < 0, "broken"),
        (gain > 0, "fixed"),
        (unchanged & (pairs.state != OBSERVED) & (pairs.state != EXCLUDED), None),
        (pairs.state == EXCLUDED, None),
    ]
    if pairs.size <= MOST_PAIRS_LISTED:
        kinds.append((unchanged & (pairs.state == OBSERVED), None))
    cases = []
    for mask, change in kinds:
        rows = np.flatnonzero(mask)
        if change:
            rows = rows[np.argsort(-np.abs(gain[rows]), kind="stable")]
        cases += [record(row, change) for row in rows[:MOST_PAIRS_LISTED].tolist()]
    return cases


def _known(arm: Sample, row: int) -> float | None:
    return float(arm.value[row]) if arm.state[row] == OBSERVED else None
