"""Each kind of analysis as the geometry of its chart."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sureval_protocols import PredictiveTables
from sureval_reporting._numbers import compact_number
from sureval_reporting.analyses import (
    ConfusionMatrix,
    LinePlot,
    PrecisionRecall,
    ReportAnalysis,
    ScalarResult,
    TableResult,
)

from ._axis import Axis

_LABELLED_CLASSES = 12
_CELLS = 6_000
_LISTED = 8
_TABLE_ROWS = 500
_POINTS = 2_000

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    kind: str
    """The name of the template that draws it."""
    title: str
    description: str | None
    data: dict[str, Any]


def chart_of(analysis: ReportAnalysis, include_content: bool) -> Chart:
    match analysis:
        case ScalarResult():
            kind, data = "scalar", {"value": _cell(analysis.value), "unit": analysis.unit or ""}
        case TableResult():
            kind, data = "table", _table(analysis.columns, analysis.rows)
        case ConfusionMatrix() if analysis.shape_problem:
            kind, data = "table", _table(["Not drawn"], [[analysis.shape_problem]])
        case ConfusionMatrix():
            kind, data = "matrix", _matrix(analysis, include_content)
        case PrecisionRecall():
            kind, data = "curves", _precision_recall(analysis)
        case LinePlot():
            kind, data = "curves", _line_plot(analysis)
    return Chart(kind, analysis.title, analysis.description, data)


def threshold_charts(tables: PredictiveTables | None) -> list[Chart]:
    if tables is None or tables.thresholds is None:
        return []
    rows = [
        [point.threshold, point.predicted_positive, point.precision, point.recall]
        for point in tables.thresholds.points
    ]
    columns = ["Threshold", "Predicted positive", "Precision", "Recall"]
    return [Chart("table", "Operating points", None, _table(columns, rows))]


def _cell(value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return compact_number(value)
    return "" if value is None else str(value)


def _table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, Any]:
    shown = [[*map(_cell, row)] for row in rows[:_TABLE_ROWS]]
    return {"columns": columns, "rows": shown, "left_out": len(rows) - len(shown)}


def _matrix(analysis: ConfusionMatrix, include_content: bool) -> dict[str, Any]:
    matrix = analysis.matrix
    support = [sum(row) for row in matrix]
    # A label that only the system gave, or only one case has, is a case's text and not a class.
    labels = [
        label if include_content or count > 1 else f"(class {number})"
        for number, (label, count) in enumerate(zip(analysis.class_labels, support, strict=True), 1)
    ]
    cells = [(n, y, x) for y, row in enumerate(matrix) for x, n in enumerate(row) if n > 0]
    mistakes = heapq.nlargest(_LISTED, (cell for cell in cells if cell[1] != cell[2]))
    recalls = [(matrix[y][y] / count, y) for y, count in enumerate(support) if count > 0]
    return {
        "labels": labels,
        "matrix": matrix,
        "support": support,
        "labelled": len(labels) <= _LABELLED_CLASSES,
        "cells": heapq.nlargest(_CELLS, cells),
        "left_out": max(0, len(cells) - _CELLS),
        "mistakes": mistakes,
        "weakest": [each for each in heapq.nsmallest(_LISTED, recalls) if each[0] < 1],
    }


def _precision_recall(analysis: PrecisionRecall) -> dict[str, Any]:
    curves = [
        (
            curve.name + ("" if curve.auc is None else f" (area {_cell(curve.auc)})"),
            False,
            [(point.recall, point.precision) for point in curve.points],
        )
        for curve in analysis.curves
    ]
    return _curves(curves, ("Recall", (0, 1)), ("Precision", (0, 1)))


def _line_plot(plot: LinePlot) -> dict[str, Any]:
    curves = [
        (c.name, c.style == "dashed", _stepped([(p.x, p.y) for p in c.points], c.step))
        for c in plot.curves
    ]
    return _curves(curves, (plot.x_label, plot.x_range), (plot.y_label, plot.y_range))


def _stepped(points: Points, step: str | None) -> Points:
    if step is None:
        return points
    share = {"start": 0.0, "middle": 0.5, "end": 1.0}[step]
    path = points[:1]
    for (x0, y0), (x1, y1) in pairwise(points):
        turn = x0 + (x1 - x0) * share
        path += [(turn, y0), (turn, y1), (x1, y1)]
    return path


def _curves(
    curves: list[tuple[str, bool, Points]],
    x: tuple[str, tuple[float, float] | None],
    y: tuple[str, tuple[float, float] | None],
) -> dict[str, Any]:
    every = [point for _, _, points in curves for point in points]
    across = Axis.around(x[1] or (point[0] for point in every))
    up = Axis.around(y[1] or (point[1] for point in every))
    drawn = []
    for name, dashed, points in curves:
        finite = [(a, b) for a, b in points if math.isfinite(a) and math.isfinite(b)]
        kept = finite[: -1 : len(finite) // _POINTS + 1] + finite[-1:]
        placed = [(across.at(a), round(100 - up.at(b), 2)) for a, b in kept]
        drawn.append({"name": name, "dashed": dashed, "points": placed})
    return {"curves": drawn, "x": across, "y": up, "x_label": x[0], "y_label": y[0]}
