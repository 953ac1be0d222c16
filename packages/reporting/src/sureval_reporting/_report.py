"""A whole evaluation: its cases, failures and analyses."""

from dataclasses import dataclass, field
from typing import Generic

from sureval_reporting._averages import (
    ReportCaseAggregate,
    ReportCaseGroup,
    average_runs,
    group_runs,
    make_group,
)
from sureval_reporting._cases import (
    EvaluatorFailure,
    InputsT,
    MetadataT,
    OutputT,
    ReportCase,
    ReportCaseFailure,
)
from sureval_reporting._fields import Attributes, Text
from sureval_reporting.analyses import ReportAnalysis


@dataclass(kw_only=True)
class EvaluationReport(Generic[InputsT, OutputT, MetadataT]):
    """The results of running one task over a dataset."""

    name: Text
    cases: list[ReportCase[InputsT, OutputT, MetadataT]]
    failures: list[ReportCaseFailure[InputsT, OutputT, MetadataT]] = field(default_factory=list)
    analyses: list[ReportAnalysis] = field(default_factory=list)
    report_evaluator_failures: list[EvaluatorFailure] = field(default_factory=list)
    experiment_metadata: Attributes | None = None
    trace_id: Text | None = None
    span_id: Text | None = None
    dataset_name: Text | None = None

    def case_groups(self) -> list[ReportCaseGroup[InputsT, OutputT, MetadataT]] | None:
        """The runs grouped by the case they repeat, or `None` if nothing was repeated."""
        groups = group_runs([*self.cases, *self.failures])
        return None if groups is None else [make_group(*group) for group in groups.items()]

    def averages(self) -> ReportCaseAggregate | None:
        """Means over the cases that produced an output, or `None` if none did."""
        return average_runs([*self.cases, *self.failures])
