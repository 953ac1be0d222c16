"""Reports and their parts, to and from JSON."""

from pydantic import TypeAdapter

from sureval_reporting._cases import ReportCase, ReportCaseFailure
from sureval_reporting._report import EvaluationReport

EvaluationReportAdapter = TypeAdapter(EvaluationReport)
ReportCaseAdapter = TypeAdapter(ReportCase)
ReportCaseFailureAdapter = TypeAdapter(ReportCaseFailure)
