"""How far a judge may be believed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sureval_stats as stats
from sureval_protocols import EvaluatorStatus, EvaluatorVersion, JudgeBars

from ..._observations import CriterionColumn, Observations
from ..estimate.catalog import Metric
from ..estimate.labels import LabelSample
from ..estimate.sample import count
from ..policy.release import ReleasePolicy, judge_bars

NOT_VALIDATED = "evaluator_not_validated"
NEEDS_RECALIBRATION = "evaluator_recalibration_required"
BELOW_BAR = "evaluator_below_policy_bar"

_FEWEST_OF_EACH_VERDICT = 3
_CONTRADICTION_P_VALUE = 0.01


@dataclass(frozen=True, kw_only=True)
class JudgeTrust:
    """An evaluator version's status, and its latest measurement against people's labels."""

    status: EvaluatorStatus = EvaluatorStatus.UNVALIDATED
    agreement_lower: float | None = None
    bias_lower: float | None = None
    """Bounds on the judge's pass rate minus people's."""
    bias_upper: float | None = None
    tp: int = 0
    """People passed and so did the judge. `fn`: people passed, the judge failed."""
    fn: int = 0
    fp: int = 0
    tn: int = 0
    served_models: tuple[str, ...] = ()
    sample: LabelSample | None = None
    """Blind labels on the run being decided, which then correct its rate."""

    @property
    def table(self) -> stats.JudgeTable:
        return stats.JudgeTable(tp=self.tp, fn=self.fn, fp=self.fp, tn=self.tn)


def unmet_bars(trust: JudgeTrust, bars: JudgeBars) -> list[str]:
    """One clause for each reason why this measurement does not validate a judge."""
    problems = []
    agreement, least = trust.agreement_lower or 0.0, bars.minimum_agreement
    if least is not None and agreement < least:
        problems.append(f"agreement could be as low as {agreement:.1%}, under {least:.1%}")
    ends = (trust.bias_lower, trust.bias_upper)
    bias, most = max(1.0 if end is None else abs(end) for end in ends), bars.maximum_bias
    if most is not None and bias >= most:
        problems.append(f"bias could be as large as {bias:.1%}, and must be under {most:.1%}")
    for verdict, agreed, missed, source in (
        ("passed", trust.tp, trust.fn, "a stronger"),
        ("failed", trust.tn, trust.fp, "a weaker"),
    ):
        total = agreed + missed
        if total < _FEWEST_OF_EACH_VERDICT:
            problems.append(
                f"people {verdict} {total} of the labelled outputs and {_FEWEST_OF_EACH_VERDICT} "
                f"are needed (label a run of {source} version to get some)"
            )
        elif agreed <= missed:
            problems.append(f"the judge agrees on only {agreed} of {total} that people {verdict}")
    return problems


@dataclass(frozen=True, kw_only=True)
class Standing:
    """What the evaluators behind one metric mean for its rules."""

    retired: tuple[str, ...]
    holds: dict[str, str]
    """The reason, by criterion, why a judge may not decide."""
    validated: tuple[JudgeTrust, ...]
    """The judges whose measured error the rules must carry."""


def standing(
    metric: Metric,
    runs: Sequence[Observations],
    trust: Mapping[str, JudgeTrust],
    policy: ReleasePolicy,
) -> Standing:
    retired, holds, validated = [], {}, []
    for version in metric.versions:
        name = version.criterion
        entry = trust.get(name, JudgeTrust())
        if EvaluatorStatus.RETIRED in (entry.status, version.status):
            retired.append(name)
        elif version.judge and policy.require_validated_evaluators:
            served = {model for run in runs for model in run.criteria[name].served_models}
            if reason := _hold(version, entry, served, judge_bars(policy)):
                holds[name] = reason
            elif _errs_more(entry, runs[0].criteria[name]):
                holds[name] = BELOW_BAR
            else:
                validated.append(entry)
    return Standing(retired=tuple(retired), holds=holds, validated=tuple(validated))


def _hold(
    version: EvaluatorVersion, trust: JudgeTrust, served: set[str], bars: JudgeBars
) -> str | None:
    if trust.status == EvaluatorStatus.UNVALIDATED or version.value_type != "binary":
        return NOT_VALIDATED
    if trust.status == EvaluatorStatus.RECALIBRATION_REQUIRED or served - {*trust.served_models}:
        return NEEDS_RECALIBRATION
    return BELOW_BAR if unmet_bars(trust, bars) else None


def _errs_more(trust: JudgeTrust, column: CriterionColumn) -> bool:
    """Whether this run's own blind labels show that the judge's hit rates do not carry over."""
    if trust.sample is None:
        return False
    verdicts = column.value[trust.sample.blocks[:, 0], 0]
    for truth, hits, misses in ((1, trust.tp, trust.fn), (0, trust.tn, trust.fp)):
        said = verdicts[trust.sample.labels == truth]
        right, wrong = count(said == truth), count(said == 1 - truth)
        if wrong * hits > misses * right and (
            stats.rate_slice_p_value(right, wrong, hits, misses) < _CONTRADICTION_P_VALUE
        ):
            return True
    return False
