"""Whole tables: which columns and rows a report or a diff gets."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

from rich.table import Table

from sureval_reporting._averages import completed
from sureval_reporting._cases import ReportCase, Run
from sureval_reporting._cells import WARNING, NumberRenderer, ValueRenderer
from sureval_reporting._config import LOWER_IS_BETTER, RenderNumberConfig, RenderValueConfig
from sureval_reporting._coverage import Summary, compare_averages, summarize
from sureval_reporting._markup import styled
from sureval_reporting._numbers import compact_number
from sureval_reporting._pairing import (
    Pairing,
    natural_order,
    of_paired_cases,
    pair_runs,
)
from sureval_reporting._rows import ReportCaseRenderer, RowSettings, diff_row, run_row
from sureval_reporting._selection import Row, has_changed, limit_rows

if TYPE_CHECKING:
    from sureval_reporting._report import EvaluationReport


@dataclass(kw_only=True)
class EvaluationRenderer(RowSettings):
    """Makes the `rich` tables of a report."""

    include_removed_cases: bool
    include_averages: bool

    input_config: RenderValueConfig
    metadata_config: RenderValueConfig
    output_config: RenderValueConfig
    score_configs: dict[str, RenderNumberConfig]
    label_configs: dict[str, RenderValueConfig]
    metric_configs: dict[str, RenderNumberConfig]
    duration_config: RenderNumberConfig

    only_changed: bool = False
    max_rows: int | None = None

    def build_table(self, report: "EvaluationReport", *, with_title: bool = True) -> Table:
        """A row for each run that produced an output, then the averages."""
        if self.only_changed:
            raise ValueError("only_changed needs a baseline to compare with.")
        renderer = self._row_renderer(report.cases)
        table = renderer.build_base_table(self.title(report) if with_title else "")
        rows, table.caption = limit_rows([(None, case) for case in report.cases], self.max_rows)
        columns = renderer.columns()
        for _, case in rows:
            table.add_row(*run_row(columns, case))
        if self.include_averages and report.cases:
            summary = summarize(_runs(report), _runs(report))
            name, *cells = renderer.build_aggregate_row(summary)
            table.add_row(_with_notes(name, self._coverage_notes(summary, summary)), *cells)
        return table

    def build_diff_table(
        self, report: "EvaluationReport", baseline: "EvaluationReport", *, with_title: bool = True
    ) -> Table:
        """A row for each pair of runs, each added and each removed run, then the averages."""
        pairing = pair_runs(_runs(baseline), _runs(report))
        renderer = self._directed(report)._row_renderer(self._included(report, pairing))
        table = renderer.build_base_table(self.title(report, baseline) if with_title else "")
        pairs = pairing.pairs
        if self.only_changed:
            payloads = renderer.payload_columns()
            pairs = [pair for pair in pairs if has_changed(*pair, payloads)]
        removed = pairing.removed if self.include_removed_cases else []
        rows, table.caption = limit_rows(
            [
                *self._sorted(pairs),
                *self._sorted([("added", run) for run in pairing.added]),
                *self._sorted([("removed", run) for run in removed]),
            ],
            self.max_rows,
            unchanged=len(pairing.pairs) - len(pairs),
        )
        columns = renderer.columns()
        for before, run in rows:
            if before is None or isinstance(before, str):
                name, *cells = run_row(columns, run)
                mark = "[green]+ Added Case[/]" if before == "added" else "[red]- Removed Case[/]"
                table.add_row(f"{mark}\n{name}", *cells)
            else:
                table.add_row(*diff_row(columns, before, run))
        if self.include_averages and (
            row := self._diff_averages(renderer, report, baseline, pairing)
        ):
            table.add_row(*row)
        return table

    def build_failures_table(self, report: "EvaluationReport") -> Table:
        """A row for each run that crashed."""
        renderer = self._row_renderer([])
        table = renderer.build_failures_table("Case Failures")
        for failure in report.failures[: self.max_rows]:
            table.add_row(*renderer.build_failure_row(failure))
        if hidden := len(report.failures) - table.row_count:
            table.caption = f"Not shown: {hidden:,} over the row limit"
        return table

    def title(self, report: "EvaluationReport", baseline: "EvaluationReport | None" = None) -> str:
        """The title of the main table, as plain text."""
        if baseline is None:
            return f"Evaluation Summary: {report.name}"
        return f"Evaluation Diff: {self._notation.change(baseline.name, report.name)}"

    def include_scores(
        self, report: "EvaluationReport", baseline: "EvaluationReport | None" = None
    ) -> bool:
        return self._renderer_for(report, baseline).include_scores

    def include_labels(
        self, report: "EvaluationReport", baseline: "EvaluationReport | None" = None
    ) -> bool:
        return self._renderer_for(report, baseline).include_labels

    def include_metrics(
        self, report: "EvaluationReport", baseline: "EvaluationReport | None" = None
    ) -> bool:
        return self._renderer_for(report, baseline).include_metrics

    def include_assertions(
        self, report: "EvaluationReport", baseline: "EvaluationReport | None" = None
    ) -> bool:
        return self._renderer_for(report, baseline).include_assertions

    def include_evaluator_failures_column(
        self, report: "EvaluationReport", baseline: "EvaluationReport | None" = None
    ) -> bool:
        return self._renderer_for(report, baseline).include_evaluator_failures

    def _renderer_for(
        self, report: "EvaluationReport", baseline: "EvaluationReport | None"
    ) -> ReportCaseRenderer:
        pairing = pair_runs(_runs(baseline) if baseline else [], _runs(report))
        return self._row_renderer(self._included(report, pairing))

    def _directed(self, report: "EvaluationReport") -> "EvaluationRenderer":
        """This renderer, knowing which scores the report says should fall."""
        names = (report.experiment_metadata or {}).get(LOWER_IS_BETTER)
        configs = dict(self.score_configs)
        for name in map(str, names if isinstance(names, list) else ()):
            configs[name] = {"higher_is_better": False, **configs.get(name, {})}
        return replace(self, score_configs=configs)

    def _included(self, report: "EvaluationReport", pairing: Pairing) -> list[ReportCase]:
        removed = pairing.removed if self.include_removed_cases else []
        paired = [old for old, _ in pairing.pairs]
        repeats, _ = of_paired_cases(pairing.pairs, [*paired, *pairing.removed], [])
        return completed([*report.cases, *repeats, *removed])

    def _sorted(self, rows: Sequence[Row]) -> list[Row]:
        if self.explain:
            return sorted(rows, key=lambda row: natural_order(row[1].name))
        return sorted(rows, key=lambda row: row[1].name)

    def _row_renderer(self, cases: Sequence[ReportCase]) -> ReportCaseRenderer:
        scores = _all_ints([(n, r.value) for case in cases for n, r in case.scores.items()])
        metrics = _all_ints([metric for case in cases for metric in case.metrics.items()])
        labels = {name for case in cases for name in case.labels}
        durations = self.duration_config
        settings = {field.name: getattr(self, field.name) for field in fields(RowSettings)}
        if not any(case.evaluator_failures for case in cases):
            settings["include_evaluator_failures"] = False
        return ReportCaseRenderer(
            **settings,
            include_scores=bool(scores),
            include_labels=bool(labels),
            include_metrics=bool(metrics),
            include_assertions=any(case.assertions for case in cases),
            input_renderer=self._value(self.input_config),
            metadata_renderer=self._value(self.metadata_config),
            output_renderer=self._value(self.output_config),
            score_renderers={
                name: self._number(self.score_configs.get(name, {}), ints=ints, is_score=True)
                for name, ints in scores.items()
            },
            label_renderers={
                name: self._value(self.label_configs.get(name, {})) for name in labels
            },
            metric_renderers={
                name: self._number(self.metric_configs.get(name, {}), ints=ints)
                for name, ints in metrics.items()
            },
            duration_renderer=self._number(
                {**durations, "unit": "seconds"} if self.explain else durations
            ),
        )

    def _value(self, config: RenderValueConfig) -> ValueRenderer:
        return ValueRenderer(config, self._notation, explain=self.explain)

    def _number(
        self, config: RenderNumberConfig, *, ints: bool = False, is_score: bool = False
    ) -> NumberRenderer:
        defaults: RenderNumberConfig = {"diff_rtol": 0.001 if ints else 0.05}
        if self.explain:
            defaults = {"diff_rtol": 0.0, "value_formatter": compact_number}
        if is_score or not self.explain:
            defaults["higher_is_better"] = is_score
        return NumberRenderer(config, defaults, self._notation)

    def _diff_averages(
        self,
        renderer: ReportCaseRenderer,
        report: "EvaluationReport",
        baseline: "EvaluationReport",
        pairing: Pairing,
    ) -> list[str] | None:
        comparison = compare_averages(
            _runs(baseline), _runs(report), pairing.pairs, with_removed=self.include_removed_cases
        )
        if comparison is None:
            return None
        old, new, notes = comparison
        name, *cells = renderer.build_diff_aggregate_row(new, old)
        return [_with_notes(name, [*self._coverage_notes(old, new), *notes]), *cells]

    def _coverage_notes(self, old: Summary, new: Summary) -> list[str]:
        change, notes = self._notation.change, []
        if self.explain or old.completed < old.total or new.completed < new.total:
            notes.append(change(*(f"{side.completed:,} of {side.total:,}" for side in (old, new))))
        if old.unscored or new.unscored:
            notes.append(change(f"{old.unscored:,}", f"{new.unscored:,}") + " unscored")
        return notes


def _runs(report: "EvaluationReport") -> list[Run]:
    return [*report.cases, *report.failures]


def _all_ints(values: Sequence[tuple[str, float]]) -> dict[str, bool]:
    not_ints = {name for name, value in values if not isinstance(value, int)}
    return {name: name not in not_ints for name, _ in values}


def _with_notes(name: str, notes: Sequence[str]) -> str:
    return "\n".join([name, *(styled(note, WARNING) for note in notes)])
