"""A whole evaluation: its cases, failures and analyses."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Unpack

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
from sureval_reporting._config import PrintOptions, RenderValueConfig, TableOptions
from sureval_reporting._criteria import unmet_criteria
from sureval_reporting._fields import Attributes, Text
from sureval_reporting.analyses import ReportAnalysis

# rich is imported by the methods that draw: loading or averaging a report does not wait for it.
if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table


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

    def print(
        self,
        width: int | None = None,
        baseline: "EvaluationReport[InputsT, OutputT, MetadataT] | None" = None,
        *,
        console: "Console | None" = None,
        **options: Unpack[PrintOptions],
    ) -> None:
        """Print the report, or its diff against `baseline`. A `console` brings its own width."""
        from rich.console import Console

        from sureval_reporting._printing import print_report

        print_report(self, baseline, console or Console(width=width), options)

    def render(
        self,
        width: int | None = None,
        baseline: "EvaluationReport[InputsT, OutputT, MetadataT] | None" = None,
        **options: Unpack[PrintOptions],
    ) -> str:
        """What `print` writes, as plain text."""
        from rich.console import Console

        out = io.StringIO()
        console = Console(
            file=out, width=width, color_system=None, force_terminal=False, force_jupyter=False
        )
        self.print(baseline=baseline, console=console, **options)
        return out.getvalue()

    def __str__(self) -> str:
        return self.render()

    def console_table(
        self,
        baseline: "EvaluationReport[InputsT, OutputT, MetadataT] | None" = None,
        *,
        with_title: bool = True,
        ascii_only: bool = False,
        **options: Unpack[TableOptions],
    ) -> "Table":
        """The main table, or the diff table against `baseline`."""
        from sureval_reporting._printing import check_options, renderer_for

        check_options(options, TableOptions)
        renderer = renderer_for(**options, ascii_only=ascii_only)
        if baseline is None:
            return renderer.build_table(self, with_title=with_title)
        return renderer.build_diff_table(self, baseline, with_title=with_title)

    def failures_table(
        self,
        *,
        include_input: bool = False,
        include_metadata: bool = False,
        include_expected_output: bool = False,
        include_error_message: bool = True,
        include_error_stacktrace: bool = True,
        input_config: RenderValueConfig | None = None,
        metadata_config: RenderValueConfig | None = None,
    ) -> "Table":
        """The table of the runs that crashed."""
        from sureval_reporting._printing import renderer_for

        return renderer_for(
            include_input=include_input,
            include_metadata=include_metadata,
            include_expected_output=include_expected_output,
            include_error_message=include_error_message,
            include_error_stacktrace=include_error_stacktrace,
            input_config=input_config,
            metadata_config=metadata_config,
        ).build_failures_table(self)

    def to_html(self, path: str | Path | None = None, *, include_content: bool = False) -> str:
        """One offline page, also written to `path` if given. Case content appears on request."""
        from sureval_reporting.page import to_html

        page = to_html(self, include_content=include_content)
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def _repr_html_(self) -> str:
        from sureval_reporting.page import to_notebook_html

        return to_notebook_html(self)

    def assert_passed(
        self,
        *,
        min_assertion_pass_rate: float | None = 1.0,
        require_assertions: bool = True,
        fail_on_task_failures: bool = True,
        fail_on_evaluator_failures: bool = True,
        fail_on_report_evaluator_failures: bool = True,
        include_reasons: bool = True,
    ) -> None:
        """Raise an `AssertionError` that lists every criterion the report does not meet."""
        message = unmet_criteria(
            self,
            min_rate=min_assertion_pass_rate,
            require_assertions=require_assertions,
            task_failures=fail_on_task_failures,
            evaluator_failures=fail_on_evaluator_failures,
            report_evaluator_failures=fail_on_report_evaluator_failures,
            include_reasons=include_reasons,
        )
        if message:
            raise AssertionError(message)
