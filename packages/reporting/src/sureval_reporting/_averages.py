"""Means over cases, and over the repeats of each case."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic

from sureval_reporting._cases import (
    InputsT,
    MetadataT,
    OutputT,
    ReportCase,
    ReportCaseFailure,
    Run,
    T,
)
from sureval_reporting._fields import Float, Model, Number, Text


class ReportCaseAggregate(Model):
    """Mean scores, metrics and durations, label shares and the assertion pass rate."""

    name: Text
    scores: dict[Text, Number]
    labels: dict[Text, dict[Text, float]]
    metrics: dict[Text, Number]
    assertions: float | None
    task_duration: Float
    total_duration: Float

    @staticmethod
    def average(cases: Sequence[ReportCase]) -> "ReportCaseAggregate":
        """Average each name over the cases that have it; pool all assertions."""
        verdicts = [result.value for case in cases for result in case.assertions.values()]
        labels = _by_name((n, r.value) for case in cases for n, r in case.labels.items())
        return ReportCaseAggregate(
            name="Averages",
            scores=_means((n, r.value) for case in cases for n, r in case.scores.items()),
            labels={
                name: {value: count / len(values) for value, count in Counter(values).items()}
                for name, values in labels.items()
            },
            metrics=_means(item for case in cases for item in case.metrics.items()),
            assertions=mean(verdicts) if verdicts else None,
            task_duration=mean([case.task_duration for case in cases]),
            total_duration=mean([case.total_duration for case in cases]),
        )

    @staticmethod
    def average_from_aggregates(
        aggregates: Sequence["ReportCaseAggregate"],
    ) -> "ReportCaseAggregate":
        """Average each name over the aggregates that have it, all with the same weight."""
        rates = [each.assertions for each in aggregates if each.assertions is not None]
        labels = _by_name(item for each in aggregates for item in each.labels.items())
        return ReportCaseAggregate(
            name="Averages",
            scores=_means(item for each in aggregates for item in each.scores.items()),
            labels={name: _mean_shares(shares) for name, shares in labels.items()},
            metrics=_means(item for each in aggregates for item in each.metrics.items()),
            assertions=mean(rates) if rates else None,
            task_duration=mean([each.task_duration for each in aggregates]),
            total_duration=mean([each.total_duration for each in aggregates]),
        )


@dataclass(kw_only=True)
class ReportCaseGroup(Generic[InputsT, OutputT, MetadataT]):
    """All repeats of one case."""

    name: str
    inputs: InputsT
    metadata: MetadataT | None
    expected_output: OutputT | None
    runs: Sequence[ReportCase[InputsT, OutputT, MetadataT]]
    failures: Sequence[ReportCaseFailure[InputsT, OutputT, MetadataT]]
    summary: ReportCaseAggregate


def group_runs(runs: Sequence[Run]) -> dict[str, list[Run]] | None:
    """Runs by the case they repeat, in first-seen order; `None` if none is a repeat."""
    if not any(run.source_case_name for run in runs):
        return None
    return _by_name((run.source_case_name or run.name, run) for run in runs)


def make_group(name: str, members: Sequence[Run]) -> ReportCaseGroup:
    cases = completed(members)
    return ReportCaseGroup(
        name=name,
        inputs=members[0].inputs,
        metadata=members[0].metadata,
        expected_output=members[0].expected_output,
        runs=cases,
        failures=[run for run in members if isinstance(run, ReportCaseFailure)],
        summary=ReportCaseAggregate.average(cases),
    )


def average_runs(runs: Sequence[Run]) -> ReportCaseAggregate | None:
    """Average the completed runs so that each case counts once, however often it was repeated."""
    cases = completed(runs)
    if not cases:
        return None
    groups = group_runs(runs)
    if groups is None:
        return ReportCaseAggregate.average(cases)
    return ReportCaseAggregate.average_from_aggregates(
        [ReportCaseAggregate.average(done) for done in map(completed, groups.values()) if done]
    )


def completed(runs: Iterable[Run]) -> list[ReportCase]:
    return [run for run in runs if isinstance(run, ReportCase)]


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0


def _by_name(items: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    collected = defaultdict(list)
    for name, value in items:
        collected[name].append(value)
    return collected


def _means(items: Iterable[tuple[str, float]]) -> dict[str, float]:
    return {name: mean(values) for name, values in _by_name(items).items()}


def _mean_shares(shares: list[dict[str, float]]) -> dict[str, float]:
    by_value = _by_name(item for each in shares for item in each.items())
    return {value: sum(parts) / len(shares) for value, parts in by_value.items()}
