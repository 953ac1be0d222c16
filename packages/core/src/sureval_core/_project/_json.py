"""Results as the JSON that commands print."""

from typing import Any

from .._results._comparison import ComparisonEvaluationResult
from .._results._json import Freshness, verdict_json
from .._results._run import EvaluationResult


def run_json(
    result: EvaluationResult, *, evidence: Freshness = "unknown", redecided: bool = False
) -> dict[str, Any]:
    """`redecided` says that the verdict is not the one stored with the run."""
    return {
        "run_id": result.run.id,
        "status": result.run.status,
        "completeness": result.run.completeness,
        "redecided": redecided,
        "verdict": verdict_json(result, evidence),
        "metrics": [metric.model_dump(mode="json") for metric in result.metrics],
    }


def comparison_event(result: ComparisonEvaluationResult) -> dict[str, Any]:
    """The last event of a run against a baseline. Its exit code covers both gates."""
    return {
        "type": "comparison_decided",
        "run_id": result.candidate.run.id,
        "timestamp": result.comparison.created_at.isoformat(),
        "comparison": result.comparison.model_dump(mode="json"),
        "exit_code": result.exit_code,
    }
