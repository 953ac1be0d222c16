"""Findings about a whole report: matrices, curves, tables and single figures."""

from typing import Annotated, Literal

from pydantic import Discriminator

from sureval_reporting._fields import SAVED, Float, Model, Number, Text

__all__ = [
    "ConfusionMatrix",
    "LinePlot",
    "LinePlotCurve",
    "LinePlotPoint",
    "PrecisionRecall",
    "PrecisionRecallCurve",
    "PrecisionRecallPoint",
    "ReportAnalysis",
    "ScalarResult",
    "TableResult",
]


class ConfusionMatrix(Model):
    """Counts by expected class (row) and predicted class (column)."""

    type: Literal["confusion_matrix"] = "confusion_matrix"
    title: Text = "Confusion Matrix"
    description: Text | None = None
    class_labels: list[Text]
    matrix: list[list[int]]

    @property
    def shape_problem(self) -> str | None:
        """Why the matrix cannot be drawn, or `None` if it has a row and a column per label."""
        size = len(self.class_labels)
        lengths = [len(row) for row in self.matrix]
        if lengths == [size] * size:
            return None
        return f"expected {size} x {size} counts for the class labels, got row lengths {lengths}"


class PrecisionRecallPoint(Model):
    """Precision and recall at one threshold."""

    threshold: Float
    precision: Float
    recall: Float


class PrecisionRecallCurve(Model):
    """One curve and, if known, the area under it."""

    name: Text
    points: list[PrecisionRecallPoint]
    auc: Float | None = None


class PrecisionRecall(Model):
    """Precision-recall curves on shared axes."""

    type: Literal["precision_recall"] = "precision_recall"
    title: Text = "Precision-Recall Curve"
    description: Text | None = None
    curves: list[PrecisionRecallCurve]


class ScalarResult(Model):
    """A single figure."""

    type: Literal["scalar"] = "scalar"
    title: Text
    description: Text | None = None
    value: Number
    unit: Text | None = None


class TableResult(Model):
    """A table of plain values."""

    type: Literal["table"] = "table"
    title: Text
    description: Text | None = None
    columns: list[Text]
    rows: Annotated[list[list[str | int | float | bool | None]], SAVED]


class LinePlotPoint(Model):
    """One point of a line."""

    x: Float
    y: Float


class LinePlotCurve(Model):
    """One line; `step` says where a stepped line changes level between two points."""

    name: Text
    points: list[LinePlotPoint]
    style: Literal["solid", "dashed"] = "solid"
    step: Literal["start", "middle", "end"] | None = None


class LinePlot(Model):
    """Lines on shared axes, such as a ROC or calibration curve."""

    type: Literal["line_plot"] = "line_plot"
    title: Text
    description: Text | None = None
    x_label: Text
    y_label: Text
    x_range: tuple[Float, Float] | None = None
    y_range: tuple[Float, Float] | None = None
    curves: list[LinePlotCurve]


ReportAnalysis = Annotated[
    ConfusionMatrix | PrecisionRecall | ScalarResult | TableResult | LinePlot,
    Discriminator("type"),
]
