"""A comparison as a folder."""

from pathlib import Path

from .._results._comparison import ComparisonEvaluationResult


def export_comparison(result: ComparisonEvaluationResult, folder: Path) -> Path:
    """`comparison.json`, beside the bundles `candidate` and `baseline`."""
    result.candidate.to_bundle(folder / "candidate")
    result.baseline.to_bundle(folder / "baseline")
    record = result.comparison.model_dump_json(indent=2)
    (folder / "comparison.json").write_text(record, encoding="utf-8")
    return folder
