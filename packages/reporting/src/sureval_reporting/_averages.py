"""Means over cases, and over the repeats of each case."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic

from pydantic import Field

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
    # How many NaN or infinite values each mean leaves out: `{"scores.similarity": 2}`.
    non_finite: dict[Text, int] = Field(default={}, exclude_if=lambda counts: not counts)

    @staticmethod
    def average(cases: Sequence[ReportCase]) -> "ReportCaseAggregate":
        """Average each name over the cases that have a finite value for it; pool all assertions."""
        verdicts = [result.value for case in cases for result in case.assertions.values()]
        labels = _by_name((n, r.value) for case in cases for n, r in case.labels.items())
        scores = _by_name((n, r.value) for case in cases for n, r in case.scores.items())
        return _aggregate(
            cases,
            scores=scores,
            labels={
                name: {value: count / len(values) for value, count in Counter(values).items()}
                for name, values in labels.items()
            },
            assertions=verdicts,
        )

    @staticmethod
    def average_from_aggregates(
        aggregates: Sequence["ReportCaseAggregate"],
    ) -> "ReportCaseAggregate":
        """Average each name over the aggregates that have it, all with the same weight."""
        rates = [each.assertions for each in aggregates if each.assertions is not None]
        labels = _by_name(item for each in aggregates for item in each.labels.items())
        average = _aggregate(
            aggregates,
            scores=_by_name(item for each in aggregates for item in each.scores.items()),
            labels={name: _mean_shares(shares) for name, shares in labels.items()},
            assertions=rates,
        )
        left_out = _by_name(item for each in aggregates for item in each.non_finite.items())
        average.non_finite |= {name: sum(counts) for name, counts in left_out.items()}
        return average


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


def _aggregate(
    items: Sequence[ReportCase] | Sequence[ReportCaseAggregate],
    *,
    scores: dict[str, list[float]],
    labels: dict[str, dict[str, float]],
    assertions: Sequence[float],
) -> ReportCaseAggregate:
    non_finite = {}

    def finite_mean(name: str, values: list[float]) -> float:
        finite = list(filter(math.isfinite, values))
        if len(finite) < len(values):
            non_finite[name] = len(values) - len(finite)
        return mean(finite) if finite or not values else math.nan

    metrics = _by_name(metric for item in items for metric in item.metrics.items())
    return ReportCaseAggregate(
        name="Averages",
        scores={name: finite_mean(f"scores.{name}", each) for name, each in scores.items()},
        labels=labels,
        metrics={name: finite_mean(f"metrics.{name}", each) for name, each in metrics.items()},
        assertions=mean(assertions) if assertions else None,
        task_duration=finite_mean("durations.task", [item.task_duration for item in items]),
        total_duration=finite_mean("durations.total", [item.total_duration for item in items]),
        non_finite=non_finite,
    )


def _mean_shares(shares: list[dict[str, float]]) -> dict[str, float]:
    by_value = _by_name(item for each in shares for item in each.items())
    return {value: sum(parts) / len(shares) for value, parts in by_value.items()}
