"""The verdict in one sentence, what belongs beside it, and the next step."""

from dataclasses import dataclass

from sureval_protocols import (
    Completeness,
    DecisionState,
    ReleaseAction,
    Run,
    RunStatus,
    StoredComparison,
    StoredRun,
)
from sureval_reporting._text import counted

from ._figures import (
    Sides,
    estimate_text,
    first_few,
    metric_name,
    slice_name,
    with_interval,
    worst_first,
)
from ._next_step import NextStep, next_step_of
from ._rules import ACTIONS, Rule, rules_of
from ._subject import Decided, gates_of, run_of

_EXIT_PRIORITY = (1, 5, 4, 3, 0)
_NAMED_METRICS = 20
_OPENINGS = {
    ReleaseAction.BLOCK: "Blocked",
    ReleaseAction.WARN: "Allowed with a warning",
    ReleaseAction.ALLOW: "Allowed",
    None: "Nothing was gated",
}


@dataclass(frozen=True)
class Verdict:
    action: ReleaseAction | None
    """`None` when no policy applied."""
    exit_code: int
    reasons: tuple[str, ...]
    opening: str
    cause: str
    worse_slices: tuple[str, ...]
    notes: tuple[str, ...]
    next_step: NextStep

    @property
    def sentence(self) -> str:
        return f"{self.opening}: {self.cause}."

    @property
    def gate_line(self) -> str:
        return f"Gate: {self.action or 'none'} (exit {self.exit_code})"


def verdict_of(subject: Decided, *, error_text: bool = True) -> Verdict:
    """What the stored gates say. For a comparison, the stricter of its own and the candidate's.

    The error that stopped a run can quote a case; `error_text=False` leaves its words out.
    """
    gates = gates_of(subject)
    rules = sorted(rules_of(subject), key=lambda rule: rule.severity)
    runs = _runs(subject)
    partial = {n: s for n, s in runs.items() if s.run.completeness == Completeness.PARTIAL}
    action = min((gate.release_action for gate in gates), key=ACTIONS.index, default=None)
    exit_codes = [gate.exit_code for gate in gates] or [5 if partial else 0]
    reasons = tuple(dict.fromkeys(reason for gate in gates for reason in gate.reasons))
    stops = [_stop(name, stored) for name, stored in partial.items()]
    if "stale_evidence" in reasons:
        stops.append("the project has changed since this run")
        next_step = NextStep.of("Evaluate the project as it is now", "run")
    elif partial and "imported_from" not in run_of(subject).system.config:
        next_step = NextStep.of("Resume; finished cases are not called again", "run")
    else:
        next_step = next_step_of(subject, rules)
    notes = [note for stored in runs.values() if (note := _stop_reason(stored.run, error_text))]
    notes += [note for gate in gates for note in gate.notes] or _errors(runs)
    return Verdict(
        action=action,
        exit_code=min(exit_codes, key=_EXIT_PRIORITY.index),
        reasons=reasons,
        opening="Incomplete" if partial and not gates else _OPENINGS[action],
        cause=_cause(subject, rules, stops, action),
        worse_slices=_worse_slices(subject) if isinstance(subject, StoredComparison) else (),
        notes=tuple(dict.fromkeys(notes)),
        next_step=next_step,
    )


def _runs(subject: Decided) -> dict[str, StoredRun]:
    if isinstance(subject, StoredComparison):
        return {"candidate": subject.candidate, "baseline": subject.baseline}
    return {"run": subject}


def _stop(name: str, stored: StoredRun) -> str:
    judged = [metric for metric in stored.run.metrics if metric.source == "judgment"]
    least = max(judged, key=lambda metric: metric.n_missing, default=None)
    if least is None:
        return f"the {name} stopped before it finished"
    return (
        f"the {name} stopped with {least.n_observed} of {counted(least.n_eligible, 'case')} scored"
    )


def _stop_reason(run: Run, error_text: bool) -> str | None:
    if run.stop_reason and run.status == RunStatus.RUN_ERROR and not error_text:
        return "Stopped by an error, whose text is left out here."
    return run.stop_reason and f"Stopped: {run.stop_reason}"


def _errors(runs: dict[str, StoredRun]) -> list[str]:
    return [
        f"The {name} has {counted(count, noun)}."
        for name, stored in runs.items()
        for count, noun in (
            (stored.run.execution_errors, "system error"),
            (stored.run.judgment_errors, "evaluator error"),
        )
        if count
    ]


def _cause(
    subject: Decided, rules: list[Rule], stops: list[str], action: ReleaseAction | None
) -> str:
    if stops and action in (ReleaseAction.ALLOW, ReleaseAction.WARN):
        return f"{_cause(subject, rules, [], action)}; note that {', and '.join(stops)}"
    unmet = [rule for rule in rules if not rule.passed]
    if unmet and not stops and unmet[0].decision.release_action == ReleaseAction.ALLOW:
        return f"the policy does not block, although {unmet[0].cause}{_others(len(unmet) - 1)}"
    if unmet and unmet[0].decision.state == DecisionState.FAIL:
        return ", and ".join([unmet[0].cause, *stops]) + _others(len(unmet) - 1)
    if stops:
        return ", and ".join(stops)
    if unmet:
        return unmet[0].cause + _others(len(unmet) - 1)
    if len(rules) > 1:
        every = "both" if len(rules) == 2 else f"all {len(rules)}"
        return f"{rules[0].cause}, and {every} rules are established"
    if rules:
        return rules[0].cause
    if isinstance(subject, StoredComparison):
        return _directions(subject) or "the runs share no criterion"
    figures = [f"{metric.metric} is {with_interval(metric)}" for metric in subject.run.metrics]
    return first_few(figures[:1], 1) or "the run has no metrics"


def _directions(subject: StoredComparison) -> str:
    # A quantile of differences is never called better or worse, however many cases there are.
    differences = subject.comparison.differences
    overall = [d for d in differences if not slice_name(d.scope) and d.quantile is None]
    groups = {
        "worse on": [d for d in overall if d.worse],
        "better on": [d for d in overall if d.better],
        "cannot tell yet on": [d for d in overall if not (d.worse or d.better)],
    }
    clauses = "; ".join(
        f"{words} {first_few([d.metric for d in group], _NAMED_METRICS)}"
        for words, group in groups.items()
        if group
    )
    return (
        f"{clauses}, which changed by {with_interval(overall[0])}" if len(overall) == 1 else clauses
    )


def _others(count: int) -> str:
    return f" ({counted(count, 'more rule')} did not pass)" if count else ""


def _worse_slices(subject: StoredComparison) -> tuple[str, ...]:
    sides = Sides(subject)
    lines = []
    for group in worst_first([d for d in subject.comparison.differences if d.worse]).values():
        for difference in group:
            before, after = sides(difference)
            both = f"{estimate_text(before)} → {estimate_text(after)}, " if before and after else ""
            name = metric_name(difference.metric, difference.scope)
            lines.append(f"{name}: {both}{with_interval(difference)}")
    return tuple(lines)
