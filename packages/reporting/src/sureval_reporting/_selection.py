"""Which rows to show when not all are wanted."""

from collections.abc import Sequence
from typing import Literal

from sureval_reporting._cases import ReportCase, ReportCaseFailure, Run
from sureval_reporting._columns import Payload

# A run, after what the baseline has for it; `None` outside a diff.
Row = tuple[Run | Literal["added", "removed"] | None, Run]


def has_changed(old: Run, new: Run, payloads: Sequence[Payload]) -> bool:
    """Whether a verdict or a shown payload differs. Metrics and durations vary on every run."""
    return _verdicts(old) != _verdicts(new) or any(
        repr(getattr(old, column.field, None)) != repr(getattr(new, column.field, None))
        for column in payloads
    )


def limit_rows(
    rows: Sequence[Row], limit: int | None, *, unchanged: int = 0
) -> tuple[Sequence[Row], str | None]:
    """At most `limit` rows, failing ones by preference, and a caption that counts the others."""
    left_out = [f"{unchanged:,} unchanged"] if unchanged else []
    if limit is not None and len(rows) > limit:
        ranked = sorted(range(len(rows)), key=lambda index: _urgency(*rows[index]), reverse=True)
        failing = sum(_is_failing(rows[index][1]) for index in ranked[limit:])
        left_out.append(f"{len(rows) - limit:,} over the row limit ({failing:,} failing)")
        rows = [rows[index] for index in sorted(ranked[:limit])]
    return rows, f"Not shown: {', '.join(left_out)}" if left_out else None


def _urgency(before: Run | str | None, run: Run) -> int:
    """Newly failing or crashing, then failing, then the rest."""
    if before == "removed" or not _is_failing(run):
        return 0
    if not isinstance(before, ReportCase):
        return 1
    return 1 if _is_failing(before) and isinstance(run, ReportCase) else 2


def _is_failing(run: Run) -> bool:
    return (
        isinstance(run, ReportCaseFailure)
        or bool(run.evaluator_failures)
        or not all(result.value for result in run.assertions.values())
    )


def _verdicts(run: Run) -> object:
    if isinstance(run, ReportCaseFailure):
        return run.error_message
    return (
        [
            # NaN differs from itself, but is no change.
            {name: r.value if r.value == r.value else None for name, r in results.items()}
            for results in (run.assertions, run.scores, run.labels)
        ],
        {failure.name for failure in run.evaluator_failures},
    )
