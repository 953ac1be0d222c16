"""Each decision beside the estimate that it read, and its cause in words."""

import math
from dataclasses import dataclass, replace

from sureval_protocols import (
    Decision,
    DecisionState,
    Estimate,
    GateResult,
    MetricResult,
    ReleaseAction,
    StoredComparison,
)
from sureval_reporting._text import counted

from ._figures import Sides, by_scope, estimate_text, metric_name, slice_name, with_missing
from ._subject import Decided, run_of

_CAUSES = {
    "lower_bound_meets_minimum": "{what} is {value}, {yet}above the minimum of {bar}",
    "upper_bound_meets_maximum": "{what} is {value}, {yet}within the maximum of {bar}",
    "upper_bound_below_minimum": "{what} is {value}, {yet}below the minimum of {bar}",
    "lower_bound_above_maximum": "{what} is {value}, {yet}above the maximum of {bar}",
    "interval_overlaps_threshold": (
        "{what} is {value}, but its interval {interval} still spans the bar of {bar}"
    ),
    "observed_failures_within_limit": "{what} has {failures}, within the limit of {limit}",
    "observed_failures_exceed_limit": "{what} has {failures}, over the limit of {limit}",
    "missing_could_change_outcome": (
        "{what} has {failures}, and {missing} without a verdict could exceed the limit of {limit}"
    ),
    "difference_above_zero": "{what} {moved}, a real improvement",
    "difference_below_zero": "{what} {moved}, which is no improvement",
    "interval_overlaps_zero": "{what} changed by {value}, but the interval {interval} spans zero",
    "lower_bound_above_margin": "{what} {moved}, {yet}no worse than the rule allows",
    "upper_bound_below_margin": "{what} {moved}, {yet}a bigger loss than the rule allows",
    "interval_overlaps_margin": (
        "{what} changed by {value}, and the interval {interval} still spans the margin of {bar}"
    ),
    "interval_within_margins": "{what} {moved}, {yet}within the margins of {bar}",
    "interval_outside_margins": "{what} {moved}, {yet}outside the margins of {bar}",
    "interval_overlaps_margins": (
        "{what} changed by {value}, and the interval {interval} reaches past a margin"
    ),
    "interval_unbounded": "{what} is {value}, but its interval {interval} is open on one side",
    "interval_unavailable": "{what} is {value}, with no interval to decide on",
    "no_observations": "no case was scored on {what}",
    "missingness_exceeds_policy": "{what} lacks {missing}, more than the policy allows",
    "missingness_unbounded": "{what} lacks {missing}, which could change it by any amount",
    "evaluator_not_validated": "the judge of {what} has not been checked against labels",
    "evaluator_recalibration_required": "the judge of {what} must be checked against labels again",
    "evaluator_below_policy_bar": "the judge of {what} agrees too little with the labels",
    "evaluator_retired": "the evaluator of {what} is retired",
    "insufficient_clusters": "{what} has too few groups to decide",
    "insufficient_support": "{what} has too few cases to decide",
    "policy_requires_review": "the policy asks a person to review {what}, which is {value}",
    "unsupported_method": "no valid interval exists for {what} in this design",
    "unsupported_dependence_structure": "the cases depend on each other, so {what} has no interval",
    "family_correction_withheld": "{what} changed by {value}, which among many rules may be luck",
    "later_cases_disagree": "{what} was decided early, but the later cases disagree",
}
_STATES = [
    DecisionState.FAIL,
    DecisionState.MANUAL_REVIEW,
    DecisionState.INSUFFICIENT_EVIDENCE,
    DecisionState.PASS,
]
ACTIONS = [ReleaseAction.BLOCK, ReleaseAction.WARN, ReleaseAction.ALLOW]


@dataclass(frozen=True)
class Rule:
    decision: Decision
    estimate: Estimate | None
    advice: str | None
    sides: tuple[Estimate | None, Estimate | None] = (None, None)
    """For a difference, the baseline's own estimate and the candidate's."""

    @property
    def passed(self) -> bool:
        return self.decision.state == DecisionState.PASS

    @property
    def severity(self) -> tuple[int, int]:
        """Sorts the rule that explains the verdict first."""
        return ACTIONS.index(self.decision.release_action), _STATES.index(self.decision.state)

    @property
    def metric(self) -> str:
        return metric_name(self.decision.metric, self.decision.scope)

    @property
    def bar(self) -> str:
        return self.decision.rule_description or self.metric

    @property
    def value(self) -> str:
        """What the rule read: an estimate, or a count of failures."""
        if self.decision.max_failures is None or self.estimate is None:
            return estimate_text(self.estimate)
        return with_missing(counted(self.failures, "failure"), self.estimate.n_missing)

    @property
    def failures(self) -> int:
        return self.estimate.observed_failures if isinstance(self.estimate, MetricResult) else 0

    @property
    def interval(self) -> str:
        """The interval that decided, which a family's correction can make wider."""
        if self.decision.max_failures is not None:
            return ""
        return self.decision.decided_display or (
            self.estimate.display.interval if self.estimate and self.estimate.interval else ""
        )

    @property
    def cause(self) -> str:
        decision, estimate = self.decision, self.estimate
        known = [_CAUSES[reason] for reason in decision.reasons if reason in _CAUSES]
        if not known:
            return f"{self.bar} is {decision.state.words}"
        what, moved = self.metric, f"changed by {self.value}"
        if self._is_change_between_sides:
            moved = "went from {} to {}".format(*map(estimate_text, self.sides))
        elif all(self.sides) and estimate and estimate.estimate is not None:
            what += ", taken case by case,"
        return known[0].format(
            moved=moved,
            what=what,
            value=self.value,
            yet=f"but its interval {self.interval} is " if self._is_shifted else "",
            interval=self.interval,
            bar=decision.threshold_display,
            limit=decision.max_failures,
            failures=counted(self.failures, "failure"),
            missing=counted(estimate.n_missing if estimate else 0, "case"),
        )

    @property
    def _is_change_between_sides(self) -> bool:
        """Not so for a quantile of differences, nor when the two runs scored different cases."""
        change, before, after = (e.estimate if e else None for e in (self.estimate, *self.sides))
        if change is None or before is None or after is None:
            return False
        return math.isclose(after - before, change, abs_tol=1e-9)

    @property
    def _is_shifted(self) -> bool:
        """Allowing for a judge's error can move the interval right away from the estimate."""
        point = self.estimate.estimate if self.estimate else None
        if point is None or not self.decision.decided_display:
            return False
        lower, upper = self.decision.decided_lower, self.decision.decided_upper
        return (lower is not None and point < lower) or (upper is not None and point > upper)


def rules_of(subject: Decided) -> list[Rule]:
    """In policy order; for a comparison its own rules, then those of the candidate."""
    run = run_of(subject).run
    rules = _pair(run.gate, (*run.metrics, *run.slice_metrics))
    if isinstance(subject, StoredComparison):
        sides = Sides(subject)
        own = _pair(subject.comparison.gate, subject.comparison.differences)
        return [replace(r, sides=sides(r.estimate)) if r.estimate else r for r in own] + rules
    return rules


def most_severe(rules: list[Rule], limit: int) -> list[Rule]:
    """Keep policy order unless a rule over every slice makes the list too long."""
    return rules if len(rules) <= limit else sorted(rules, key=lambda r: r.severity)[:limit]


def _pair(gate: GateResult | None, estimates: tuple[Estimate, ...]) -> list[Rule]:
    if gate is None:
        return []
    found = by_scope(estimates)
    advice = {(each.rule_id, slice_name(each.scope)): each.line for each in gate.advice}
    return [
        Rule(
            decision,
            found.get(
                (decision.metric, decision.scope if slice_name(decision.scope) else "global")
            ),
            advice.get((decision.rule_id, slice_name(decision.scope))),
        )
        for decision in gate.decisions
    ]
