"""Averages for display, in which crashes and evaluator failures cannot flatter the result."""

from collections.abc import Sequence

from sureval_reporting._averages import (
    ReportCaseAggregate,
    average_runs,
    completed,
    group_runs,
    mean,
)
from sureval_reporting._cases import ReportCase, Run
from sureval_reporting._pairing import case_name, completed_on_both_sides, of_paired_cases


class Summary(ReportCaseAggregate):
    """Averages, and how much of the report they cover."""

    completed: int
    total: int
    unscored: int


def summarize(runs: Sequence[Run], means_over: Sequence[Run], other: Sequence[Run] = ()) -> Summary:
    """The means of `means_over`, and a pass rate of `runs` in which no verdict is not a pass.

    The `other` side of a diff can tell what an evaluator that now always fails used to give.
    """
    cases = completed(runs)
    averages = dict(average_runs(means_over) or ReportCaseAggregate.average([]))
    failures = [failure for case in cases for failure in case.evaluator_failures]
    witnesses = completed([*runs, *other]) if failures else []
    asserting = _evaluators(witnesses, "assertions")
    averaged = asserting | _evaluators(witnesses, "scores", "labels")
    unscored = sum(failure.name in averaged for failure in failures)
    if unscored or len(cases) < len(runs) or len(means_over) < len(runs):
        groups = group_runs(runs)
        rates = [_pass_rate(group, asserting) for group in (groups.values() if groups else [runs])]
        known = [rate for rate in rates if rate is not None]
        has_rate = not cases or asserting or any(case.assertions for case in cases)
        averages["assertions"] = mean(known) if known and has_rate else None
    return Summary(**averages, completed=len(cases), total=len(runs), unscored=unscored)


def compare_averages(
    old: Sequence[Run], new: Sequence[Run], pairs: Sequence[tuple[Run, Run]], *, with_removed: bool
) -> tuple[Summary, Summary, list[str]] | None:
    """Both sides' averages over the same cases, if any pair, and notes on which those are."""
    if not pairs:
        comparable = with_removed and completed(old) and completed(new)
        return (summarize(old, old), summarize(new, new), []) if comparable else None
    notes = []
    old_paired, new_paired = of_paired_cases(pairs, old, new)
    if len(new_paired) < len(new) or (with_removed and len(old_paired) < len(old)):
        notes.append(f"{_case_count(new_paired):,} paired")
    # A mean would rise if the hard cases crashed, so it takes those that completed on both sides.
    old_done, new_done = of_paired_cases(completed_on_both_sides(pairs) or pairs, old, new)
    if len(completed([*old_done, *new_done])) < len(completed([*old_paired, *new_paired])):
        notes.append(f"means of {_case_count(new_done):,}")
    return summarize(old_paired, old_done, new), summarize(new_paired, new_done, old), notes


def _case_count(runs: Sequence[Run]) -> int:
    return len({case_name(run) for run in runs})


def _pass_rate(runs: Sequence[Run], asserting: set[str]) -> float | None:
    """A crashed run counts as failing as many assertions as a completed one has on average."""
    cases = completed(runs)
    crashed = len(runs) - len(cases)
    due = [
        len(case.assertions) + sum(each.name in asserting for each in case.evaluator_failures)
        for case in cases
    ]
    if not any(due):
        return 0.0 if crashed else None
    passed = sum(result.value for case in cases for result in case.assertions.values())
    return passed / (sum(due) + crashed * mean([count for count in due if count]))


def _evaluators(cases: Sequence[ReportCase], *kinds: str) -> set[str]:
    """Every name under which an evaluator that gave such results could be reported as failed."""
    return {
        name
        for case in cases
        for kind in kinds
        for key, result in getattr(case, kind).items()
        for name in (key, result.source.name)
    }
