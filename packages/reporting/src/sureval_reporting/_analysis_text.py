"""Analyses for the terminal: a table or lines of plain text for each."""

from collections.abc import Iterator, Sequence

from rich.table import Table

from sureval_reporting._markup import Notation, literal
from sureval_reporting.analyses import (
    ConfusionMatrix,
    PrecisionRecallCurve,
    ReportAnalysis,
    ScalarResult,
    TableResult,
)

_LISTED_CONFUSIONS = 20


def analysis_parts(
    analyses: Sequence[ReportAnalysis],
    earlier: Sequence[ReportAnalysis],
    notation: Notation,
    width: int,
) -> Iterator[Table | str]:
    """Each analysis, after its differing namesake among the `earlier` ones."""
    unmatched = {(old.type, old.title): old for old in earlier}
    for new in analyses:
        old = unmatched.pop((new.type, new.title), new)
        if isinstance(old, ScalarResult) and isinstance(new, ScalarResult):
            yield f"{new.title}: {notation.change(_quantity(old), _quantity(new))}"
            continue
        if old != new:
            yield from _analysis(old, f"{old.title} (baseline)", width)
        yield from _analysis(new, new.title, width)
    for old in unmatched.values():
        yield from _analysis(old, f"{old.title} (baseline)", width)


def _analysis(analysis: ReportAnalysis, title: str, width: int) -> Iterator[Table | str]:
    if isinstance(analysis, ScalarResult):
        yield f"{title}: {_quantity(analysis)}"
    elif isinstance(analysis, ConfusionMatrix):
        if problem := analysis.shape_problem:
            yield f"{title}: {problem}"
        else:
            yield (_matrix_table if _fits(analysis, width) else _confusions_table)(analysis, title)
    elif isinstance(analysis, TableResult):
        table = Table(*map(literal, analysis.columns), title=literal(title), show_lines=True)
        for row in analysis.rows:
            table.add_row(*("" if value is None else literal(str(value)) for value in row))
        yield table
    else:
        yield title
        for curve in analysis.curves:
            auc = curve.auc if isinstance(curve, PrecisionRecallCurve) else None
            area = "" if auc is None else f", AUC={auc:.4f}"
            yield f"  {curve.name}: {len(curve.points)} points{area}"


def _quantity(scalar: ScalarResult) -> str:
    return f"{scalar.value} {scalar.unit}" if scalar.unit else str(scalar.value)


def _matrix_table(analysis: ConfusionMatrix, title: str) -> Table:
    table = Table(title=literal(title), show_lines=True)
    table.add_column("Expected \\ Predicted", style="bold")
    labels = [literal(label) for label in analysis.class_labels]
    for label in labels:
        table.add_column(label, justify="right")
    for label, counts in zip(labels, analysis.matrix, strict=True):
        table.add_row(label, *map(str, counts))
    return table


def _fits(analysis: ConfusionMatrix, width: int) -> bool:
    """Whether every count can be drawn in full, each with its padding and border."""
    digits = max((len(str(count)) for row in analysis.matrix for count in row), default=0)
    return (len(analysis.class_labels) + 1) * (digits + 3) < width


def _confusions_table(analysis: ConfusionMatrix, title: str) -> Table:
    labels = analysis.class_labels
    confusions = [
        (count, labels[expected], labels[predicted])
        for expected, row in enumerate(analysis.matrix)
        for predicted, count in enumerate(row)
        if count and expected != predicted
    ]
    confusions.sort(key=lambda confusion: -confusion[0])
    table = Table("Expected", "Predicted", title=literal(title))
    table.add_column("Count", justify="right")
    for count, expected_label, predicted_label in confusions[:_LISTED_CONFUSIONS]:
        table.add_row(literal(expected_label), literal(predicted_label), str(count))
    table.caption = (
        f"{len(labels)} classes do not fit this width: "
        f"the {table.row_count} most frequent of {len(confusions)} confusions"
    )
    return table
