"""Terminal, HTML, Markdown and JUnit views of evaluation results."""

from typing import TYPE_CHECKING

from sureval_protocols import lazy_exports

if TYPE_CHECKING:
    from sureval_reporting._adapters import (
        EvaluationReportAdapter as EvaluationReportAdapter,
        ReportCaseAdapter as ReportCaseAdapter,
        ReportCaseFailureAdapter as ReportCaseFailureAdapter,
    )
    from sureval_reporting._averages import (
        ReportCaseAggregate as ReportCaseAggregate,
        ReportCaseGroup as ReportCaseGroup,
    )
    from sureval_reporting._cases import (
        EvaluationResult as EvaluationResult,
        EvaluatorFailure as EvaluatorFailure,
        EvaluatorSpec as EvaluatorSpec,
        ReportCase as ReportCase,
        ReportCaseFailure as ReportCaseFailure,
    )
    from sureval_reporting._config import (
        RenderNumberConfig as RenderNumberConfig,
        RenderValueConfig as RenderValueConfig,
    )
    from sureval_reporting._report import EvaluationReport as EvaluationReport
    from sureval_reporting._rows import ReportCaseRenderer as ReportCaseRenderer
    from sureval_reporting._tables import EvaluationRenderer as EvaluationRenderer
    from sureval_reporting.analyses import (
        ConfusionMatrix as ConfusionMatrix,
        LinePlot as LinePlot,
        LinePlotCurve as LinePlotCurve,
        LinePlotPoint as LinePlotPoint,
        PrecisionRecall as PrecisionRecall,
        PrecisionRecallCurve as PrecisionRecallCurve,
        PrecisionRecallPoint as PrecisionRecallPoint,
        ReportAnalysis as ReportAnalysis,
        ScalarResult as ScalarResult,
        TableResult as TableResult,
    )
else:
    __getattr__, __dir__, __all__ = lazy_exports(__name__)
