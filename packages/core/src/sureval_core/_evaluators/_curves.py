"""What a classifier's scores show: calibration, operating points and curves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureval_protocols import Calibration, CalibrationBin, ThresholdPoint, ThresholdTable

from ._classes import share

_MOST_POINTS = 300

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Scores:
    values: Floats
    positive: NDArray[np.bool_]

    def calibration(self, bins: int, total: int) -> Calibration:
        """Bins hold their lower edge, and the last also 1. Other scores are not probabilities."""
        usable = (self.values >= 0) & (self.values <= 1)
        edges = np.arange(bins + 1) / bins
        index = np.searchsorted(edges[1:-1], self.values[usable], side="right")
        counts, sums, hits = (
            np.bincount(index, weights, minlength=bins).tolist()
            for weights in (None, self.values[usable], self.positive[usable])
        )
        return Calibration(
            unscored=total - len(index),
            bins=tuple(
                CalibrationBin(
                    lower=edges[at],
                    upper=edges[at + 1],
                    n=count,
                    mean_score=share(sums[at], count),
                    observed_rate=share(hits[at], count),
                )
                for at, count in enumerate(counts)
            ),
        )

    def at_thresholds(self, thresholds: tuple[float, ...]) -> ThresholdTable:
        actual = int(self.positive.sum())
        points = []
        for threshold in thresholds:
            flagged = self.positive[self.values >= threshold]
            right = int(flagged.sum())
            points.append(
                ThresholdPoint(
                    threshold=threshold,
                    predicted_positive=len(flagged),
                    true_positive=right,
                    actual_positive=actual,
                    precision=share(right, len(flagged)),
                    recall=share(right, actual),
                )
            )
        return ThresholdTable(points=tuple(points))

    def analyses(self, calibration: Calibration) -> list[dict[str, Any]]:
        """None unless both classes occur: a multi-class run has no positive one."""
        if self.positive.all() or not self.positive.any():
            return []
        order = np.argsort(-self.values)
        ranked = self.values[order]
        ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
        hits = np.cumsum(self.positive[order])[ends]
        alarms = ends + 1 - hits
        recall = hits / hits[-1]
        found = [
            _precision_recall(ranked[ends], hits / (ends + 1), recall),
            _roc(np.append(0.0, alarms / alarms[-1]), np.append(0.0, recall)),
        ]
        points = [
            {"x": one.mean_score, "y": one.observed_rate} for one in calibration.bins if one.n
        ]
        if points:
            axes = ("Mean score", "Observed rate")
            found.append(_plot("Calibration", axes, "Model", points, diagonal="Calibrated"))
        return found


def _thinned(x: Floats, y: Floats) -> NDArray[np.intp]:
    """The indexes of points spread evenly along a curve, both ends included."""
    if len(x) <= _MOST_POINTS:
        return np.arange(len(x))
    length = np.append(0.0, np.cumsum(np.hypot(np.diff(x), np.diff(y))))
    marks = np.linspace(0, length[-1], _MOST_POINTS - 1, endpoint=False)
    return np.unique(np.append(np.searchsorted(length, marks), len(x) - 1))


def _precision_recall(thresholds: Floats, precision: Floats, recall: Floats) -> dict[str, Any]:
    rows = np.column_stack([thresholds, precision, recall])[_thinned(recall, precision)]
    curve = {
        "name": "Model",
        "points": [{"threshold": t, "precision": p, "recall": r} for t, p, r in rows.tolist()],
        "auc": float(np.diff(recall, prepend=0.0) @ precision),
    }
    return {
        "type": "precision_recall",
        "title": "Precision-Recall Curve",
        "description": "The area is the average precision.",
        "curves": [curve],
    }


def _roc(alarm_rate: Floats, recall: Floats) -> dict[str, Any]:
    area = np.diff(alarm_rate) @ (recall[1:] + recall[:-1]) / 2
    rows = np.column_stack([alarm_rate, recall])[_thinned(alarm_rate, recall)]
    points = [{"x": x, "y": y} for x, y in rows.tolist()]
    axes = ("False positive rate", "True positive rate")
    return _plot("ROC Curve", axes, f"Model (AUC {area:.3f})", points, diagonal="Chance")


def _plot(
    title: str, axes: tuple[str, str], name: str, points: list[Any], *, diagonal: str
) -> dict[str, Any]:
    corners = [{"x": 0.0, "y": 0.0}, {"x": 1.0, "y": 1.0}]
    return {
        "type": "line_plot",
        "title": title,
        "description": None,
        "x_label": axes[0],
        "y_label": axes[1],
        "x_range": [0.0, 1.0],
        "y_range": [0.0, 1.0],
        "curves": [
            {"name": name, "points": points, "style": "solid", "step": None},
            {"name": diagonal, "points": corners, "style": "dashed", "step": None},
        ],
    }
