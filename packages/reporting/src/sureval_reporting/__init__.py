"""Terminal, HTML, Markdown and JUnit views of evaluation results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sureval_reporting._adapters import (
        EvaluationReportAdapter,
        ReportCaseAdapter,
        ReportCaseFailureAdapter,
    )
    from sureval_reporting._averages import ReportCaseAggregate, ReportCaseGroup
    from sureval_reporting._cases import (
        EvaluationResult,
        EvaluatorFailure,
        EvaluatorSpec,
        ReportCase,
        ReportCaseFailure,
    )
    from sureval_reporting._report import EvaluationReport

_MODULES = {
    "EvaluationReportAdapter": "_adapters",
    "ReportCaseAdapter": "_adapters",
    "ReportCaseFailureAdapter": "_adapters",
    "ReportCaseAggregate": "_averages",
    "ReportCaseGroup": "_averages",
    "EvaluationResult": "_cases",
    "EvaluatorFailure": "_cases",
    "EvaluatorSpec": "_cases",
    "ReportCase": "_cases",
    "ReportCaseFailure": "_cases",
    "EvaluationReport": "_report",
}
__all__ = [
    "EvaluationReport",
    "EvaluationReportAdapter",
    "EvaluationResult",
    "EvaluatorFailure",
    "EvaluatorSpec",
    "ReportCase",
    "ReportCaseAdapter",
    "ReportCaseAggregate",
    "ReportCaseFailure",
    "ReportCaseFailureAdapter",
    "ReportCaseGroup",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
