"""A judged pass rate, corrected by a blind sample of people's labels."""

from dataclasses import dataclass

import numpy as np

import sureval_stats as stats
from sureval_protocols import Interval, LabelCorrection, PartialEstimate

from ..._observations import Executed, Judged, Observations
from .catalog import Metric
from .design import rows_analysed
from .sample import Floats, Positions, count


@dataclass(frozen=True, kw_only=True)
class LabelSample:
    """The run's first blind draw for a criterion, made from `label_pool`."""

    blocks: Positions
    """Suite positions: in each row a drawn case, then its partners (`sureval_stats.ppi_blocks`)."""
    labels: Floats
    """The first verdict on each drawn case: 1, 0, or NaN if it has none."""
    weight: float = 0.6
    """λ, fixed before these labels were seen (`sureval_stats.ppi_weight`)."""
    label_ids: tuple[str, ...] = ()
    n_review: int = 0
    n_unbound: int = 0


def label_pool(observations: Observations, criterion: str) -> Positions:
    """The suite positions, ascending, from which a sample of labels may be drawn."""
    rows = np.sort(np.arange(observations.size)[rows_analysed(observations)])
    answered = observations.executed[rows, 0] == Executed.OK
    applies = observations.criteria[criterion].judged[rows, 0] != Judged.EXCLUDED
    return rows.compress(answered & applies)


class Labelled:
    """A sample of labels, beside the judge's verdicts on the pool that it came from."""

    def __init__(self, observations: Observations, criterion: str, sample: LabelSample) -> None:
        pool = label_pool(observations, criterion)
        place = np.full(observations.size, -1)
        place[pool] = np.arange(pool.size)
        self.sample = sample
        self.blocks = place[sample.blocks]
        self.verdicts = observations.criteria[criterion].value[pool, 0]
        self.count = count(~np.isnan(sample.labels))

    def interval(self, n_eligible: int, level: float) -> stats.Interval:
        return stats.ppi_interval(
            self.verdicts,
            self.sample.labels,
            self.blocks,
            weight=self.sample.weight,
            unsampled=n_eligible - self.verdicts.size,
            level=level,
        )

    def record(self, judge_only: stats.Interval) -> LabelCorrection:
        labels = self.sample.labels
        passed, failed = count(labels == 1), count(labels == 0)
        alone = stats.rate_interval(
            passed, failed, labels.size - self.count, level=judge_only.level
        )
        return LabelCorrection(
            judge_only=_partial(judge_only),
            human_only=_partial(alone),
            n_labelled=self.count,
            n_compared=count(~np.isnan(labels + self.verdicts[self.blocks[:, 0]])),
            n_review=self.sample.n_review,
            n_unbound=self.sample.n_unbound,
            label_ids=self.sample.label_ids,
            weight=self.sample.weight,
        )


def labelled(
    observations: Observations, metric: Metric, sample: LabelSample | None
) -> Labelled | None:
    """The labels that correct this metric, if it and the run allow a correction."""
    plain_run = observations.groups is None and not observations.time_ordered
    if sample is None or not plain_run or metric.entry or not metric.binary:
        return None
    if metric.versions[0].kind == "DETERMINISTIC" or np.isnan(sample.labels).all():
        return None
    return Labelled(observations, metric.id, sample)


def public_interval(found: stats.Interval) -> Interval | None:
    if found.lower is None and found.upper is None:
        return None
    return Interval(lower=found.lower, upper=found.upper)


def _partial(found: stats.Interval) -> PartialEstimate:
    return PartialEstimate(
        estimate=found.estimate,
        interval=public_interval(found),
        method=found.method,
        confidence_level=found.level,
        n_observed=found.n_observed,
        n_missing=found.n_missing,
    )
