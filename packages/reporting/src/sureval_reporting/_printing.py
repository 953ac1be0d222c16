"""Everything `print` writes: metadata, the table, analyses and failures."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from sureval_reporting._analysis_text import analysis_parts
from sureval_reporting._config import PrintOptions, TableOptions
from sureval_reporting._layout import FastTable
from sureval_reporting._markup import Notation
from sureval_reporting._tables import EvaluationRenderer
from sureval_reporting._text import encodable, visible

if TYPE_CHECKING:
    from sureval_reporting._report import EvaluationReport

_OFF = (
    "include_input",
    "include_metadata",
    "include_expected_output",
    "include_output",
    "include_total_duration",
    "include_removed_cases",
    "include_reasons",
    "include_error_stacktrace",
)
_ON = (
    "include_durations",
    "include_averages",
    "include_evaluator_failures",
    "include_error_message",
)
_CONFIGS = (
    "input_config",
    "metadata_config",
    "output_config",
    "label_configs",
    "score_configs",
    "metric_configs",
)


def check_options(options: TableOptions, known: type) -> None:
    """Refuse what a signature would, and limits that leave nothing to show."""
    for name in options.keys() - known.__annotations__.keys():
        raise TypeError(f"Unexpected keyword argument {name!r}.")
    for name, least in (("max_rows", 0), ("max_cell_length", 1)):
        limit = options.get(name)
        if limit is not None and not (isinstance(limit, int) and limit >= least):
            raise ValueError(f"{name} must be None or a whole number from {least}, got {limit!r}.")


def renderer_for(**options: Any) -> EvaluationRenderer:
    """A renderer with the defaults of the report's methods."""
    fields: dict[str, Any] = dict.fromkeys(_OFF, False) | dict.fromkeys(_ON, True) | options
    fields |= {name: options.get(name) or {} for name in _CONFIGS}
    fields["duration_config"] = options.get("duration_config") or {"unit": "seconds"}
    return EvaluationRenderer(**fields)


def print_report(
    report: "EvaluationReport",
    baseline: "EvaluationReport | None",
    console: Console,
    options: PrintOptions,
) -> None:
    check_options(options, PrintOptions)
    include_errors = options.pop("include_errors", True)
    include_analyses = options.pop("include_analyses", True)
    renderer = renderer_for(**options, ascii_only=console.options.ascii_only)

    def text(content: str, style: str = "") -> Text:
        return Text(encodable(visible(content), console.encoding), style)

    def show(part: Table | str, style: str | None = None) -> None:
        if isinstance(part, Table):
            console.print(FastTable(part), style=style, crop=False)
        else:
            console.print(text(part), style=style)

    notation = Notation(renderer.ascii_only)
    metadata = list(_metadata_lines(report, baseline, notation))
    has_panel = bool(report.experiment_metadata or (baseline and baseline.experiment_metadata))
    if baseline is None:
        table = renderer.build_table(report, with_title=not has_panel)
    else:
        table = renderer.build_diff_table(report, baseline, with_title=not has_panel)
    if has_panel:
        body = Text("\n").join(text(*line) for line in metadata)
        title = text(renderer.title(report, baseline))
        console.print(
            Panel(body, title=title, title_align="left", border_style="dim", expand=False)
        )
    show(table)
    if include_analyses:
        earlier = baseline.analyses if baseline and renderer.explain else []
        for part in analysis_parts(report.analyses, earlier, notation, console.width):
            show(part)
    if renderer.include_evaluator_failures and report.report_evaluator_failures:
        show("\nReport Evaluator Failures:", "bold red")
        for failure in report.report_evaluator_failures:
            show(f"  {failure.name}: {failure.error_message}", "red")
    if include_errors and report.failures:
        show(replace(renderer, output_config={}).build_failures_table(report), "red")


def _metadata_lines(
    report: "EvaluationReport", baseline: "EvaluationReport | None", notation: Notation
) -> Iterator[tuple[str, str]]:
    new = report.experiment_metadata or {}
    old = (baseline and baseline.experiment_metadata) or {}
    if baseline is None:
        yield from ((f"{key}: {value}", "dim") for key, value in new.items())
    elif not (old and new):
        yield from ((f"+ {key}: {value}", "green") for key, value in new.items())
        yield from ((f"- {key}: {value}", "red") for key, value in old.items())
    else:
        for key in sorted({*old, *new}):
            before, after = old.get(key), new.get(key)
            if before == after:
                yield f"{key}: {after}", "dim"
            elif before is None:
                yield f"+ {key}: {after}", "green"
            elif after is None:
                yield f"- {key}: {before}", "red"
            else:
                yield f"{key}: {before} {notation.arrow} {after}", "yellow"
