"""Small reports, and their tables as plain cells."""

import io
from pathlib import Path

from rich.console import Console
from rich.markup import render

from sureval_reporting import (
    EvaluationReport,
    EvaluationResult,
    EvaluatorFailure,
    EvaluatorSpec,
    ReportCase,
    ReportCaseFailure,
)

FIXTURES = Path(__file__).parents[1] / "fixtures" / "reporting"


def results(values):
    """Results from `{name: value}` or `{name: (value, reason)}`."""
    pairs = {name: v if isinstance(v, tuple) else (v, None) for name, v in (values or {}).items()}
    return {
        name: EvaluationResult(
            name=name, value=value, reason=reason, source=EvaluatorSpec(name=name, arguments=None)
        )
        for name, (value, reason) in pairs.items()
    }


def case(name="a", *, scores=None, labels=None, assertions=None, **fields):
    defaults = {"inputs": "q", "metadata": None, "expected_output": None, "output": "o"}
    defaults |= {"metrics": {}, "attributes": {}, "task_duration": 0.1, "total_duration": 0.2}
    verdicts = {"scores": scores, "labels": labels, "assertions": assertions}
    verdicts = {kind: results(values) for kind, values in verdicts.items()}
    return ReportCase(name=name, **verdicts, **defaults | fields)


def crash(name="a", **fields):
    defaults = {"inputs": "q", "metadata": None, "expected_output": None}
    defaults |= {"error_message": "boom", "error_stacktrace": "trace"}
    return ReportCaseFailure(name=name, **defaults | fields)


def evaluator_failure(name="Judge", message="timeout"):
    source = EvaluatorSpec(name=name, arguments=None)
    return EvaluatorFailure(name=name, error_message=message, error_stacktrace="", source=source)


def report(*runs, name="v2", **fields):
    cases = [run for run in runs if isinstance(run, ReportCase)]
    failures = [run for run in runs if isinstance(run, ReportCaseFailure)]
    return EvaluationReport(name=name, cases=cases, failures=failures, **fields)


def column(table, header):
    """The plain text of a column's cells."""
    [found] = [each for each in table.columns if each.header == header]
    return [render(cell).plain for cell in found.cells]


def styles(table, header, row=0):
    """The styles in one cell, outermost first."""
    [found] = [each for each in table.columns if each.header == header]
    return [span.style for span in render(list(found.cells)[row]).spans]


def printed(shown, *, encoding="utf-8", width=120, **options):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    shown.print(console=Console(file=stream, width=width, color_system=None), **options)
    stream.seek(0)
    return stream.read()
