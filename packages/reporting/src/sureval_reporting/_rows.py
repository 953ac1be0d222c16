"""The columns of a table and the cells of each kind of row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rich.table import Table

from sureval_reporting._averages import ReportCaseAggregate
from sureval_reporting._cases import ReportCase, ReportCaseFailure, Run
from sureval_reporting._cells import CellRenderer
from sureval_reporting._columns import (
    Assertions,
    Column,
    Durations,
    EvaluatorFailures,
    Metrics,
    Payload,
    Results,
)
from sureval_reporting._markup import Notation, literal, styled


@dataclass(kw_only=True)
class RowSettings:
    """What a table passes on to each of its rows."""

    include_input: bool
    include_metadata: bool
    include_expected_output: bool
    include_output: bool
    include_durations: bool
    include_total_duration: bool
    include_reasons: bool
    include_error_message: bool
    include_error_stacktrace: bool
    include_evaluator_failures: bool

    ascii_only: bool = False
    include_diff_reasons: bool = False
    max_cell_length: int | None = None
    explain: bool = False

    @property
    def _notation(self) -> Notation:
        return Notation(self.ascii_only, self.max_cell_length)


@dataclass(kw_only=True)
class ReportCaseRenderer(RowSettings):
    """Makes single rows: lists of rich markup, one item per column."""

    include_scores: bool
    include_labels: bool
    include_metrics: bool
    include_assertions: bool

    input_renderer: CellRenderer
    metadata_renderer: CellRenderer
    output_renderer: CellRenderer
    score_renderers: Mapping[str, CellRenderer]
    label_renderers: Mapping[str, CellRenderer]
    metric_renderers: Mapping[str, CellRenderer]
    duration_renderer: CellRenderer

    def build_base_table(self, title: str) -> Table:
        """The main table, with its columns and no rows."""
        table = self._table(title)
        for column in self.columns():
            if isinstance(column, Durations):
                table.add_column(column.header, justify="right")
            else:
                table.add_column(column.header, overflow="fold")
        return table

    def build_failures_table(self, title: str) -> Table:
        """The failures table, with its columns and no rows."""
        table = self._table(title)
        for column in self._given():
            table.add_column(column.header, overflow="fold")
        if self.include_error_message:
            table.add_column("Error Message", overflow="fold")
        if self.include_error_stacktrace:
            table.add_column("Error Stacktrace", overflow="fold")
        return table

    def build_row(self, case: ReportCase) -> list[str]:
        return run_row(self.columns(), case)

    def build_diff_row(self, new_case: ReportCase, baseline: ReportCase) -> list[str]:
        _require_equal_names(new_case, baseline)
        return diff_row(self.columns(), baseline, new_case)

    def build_aggregate_row(self, aggregate: ReportCaseAggregate) -> list[str]:
        name = styled(literal(aggregate.name), "b i")
        return [name, *(column.average(aggregate) for column in self.columns())]

    def build_diff_aggregate_row(
        self, new: ReportCaseAggregate, baseline: ReportCaseAggregate
    ) -> list[str]:
        _require_equal_names(new, baseline)
        name = styled(literal(new.name), "b i")
        return [name, *(column.average_diff(baseline, new) for column in self.columns())]

    def build_failure_row(self, case: ReportCaseFailure) -> list[str]:
        notation = self._notation
        row = [literal(case.name), *(column.cell(case) for column in self._given())]
        if self.include_error_message:
            row.append(notation.text(case.error_message) or "-")
        if self.include_error_stacktrace:
            # The end of a stack trace is what names the error.
            row.append(
                notation.text(case.error_stacktrace, focus=len(case.error_stacktrace)) or "-"
            )
        return row

    def columns(self) -> list[Column]:
        """The columns of the main table that follow the case's name."""
        notation = self._notation
        reasons = (self.include_reasons, self.include_diff_reasons or self.explain)
        optional: list[tuple[bool, Column]] = [
            (self.include_scores, Results("Scores", self.score_renderers, notation, *reasons)),
            (self.include_labels, Results("Labels", self.label_renderers, notation, *reasons)),
            (self.include_metrics, Metrics(self.metric_renderers)),
            (self.include_assertions, Assertions(notation, *reasons, explain=self.explain)),
            (self.include_evaluator_failures, EvaluatorFailures(notation)),
            (
                self.include_durations,
                Durations(self.duration_renderer, self.include_total_duration),
            ),
        ]
        return [*self.payload_columns(), *(column for included, column in optional if included)]

    def payload_columns(self) -> list[Payload]:
        """The included columns of inputs, metadata, expected outputs and outputs."""
        output = [Payload("Outputs", "output", self.output_renderer)] if self.include_output else []
        return [*self._given(), *output]

    def _given(self) -> Iterator[Payload]:
        if self.include_input:
            yield Payload("Inputs", "inputs", self.input_renderer)
        if self.include_metadata:
            yield Payload("Metadata", "metadata", self.metadata_renderer)
        if self.include_expected_output:
            yield Payload("Expected Output", "expected_output", self.output_renderer)

    def _table(self, title: str) -> Table:
        table = Table(title=literal(title), show_lines=True)
        table.add_column("Case ID", style="bold", overflow="fold" if self.explain else "ellipsis")
        return table


def run_row(columns: list[Column], run: Run) -> list[str]:
    name = literal(run.name)
    if isinstance(run, ReportCaseFailure):
        name += "\n[red]crashed[/]"
    return [name, *[column.cell(run) for column in columns]]


def diff_row(columns: list[Column], old: Run, new: Run) -> list[str]:
    name = literal(new.name)
    crashed_before = isinstance(old, ReportCaseFailure)
    if isinstance(new, ReportCaseFailure):
        name += "\n[red]crashed again[/]" if crashed_before else "\n[red]crashed[/]"
    elif crashed_before:
        name += "\n[green]crashed before[/]"
    return [name, *[column.diff(old, new) for column in columns]]


def _require_equal_names(new: Any, baseline: Any) -> None:
    if new.name != baseline.name:
        raise ValueError(f"A diff row needs equal names, got {new.name!r} and {baseline.name!r}.")
