"""A judge's measured error, and rates that carry it (Rogan–Gladen)."""

from dataclasses import dataclass, replace

from ._binomial import lower_bound, upper_bound
from ._inputs import check_counts, one_sided
from ._results import Interval


@dataclass(frozen=True, kw_only=True)
class JudgeTable:
    """A judge against reference labels. `fn` counts outputs labelled pass that the judge failed."""

    tp: int
    fn: int
    fp: int
    tn: int

    def __post_init__(self) -> None:
        check_counts(tp=self.tp, fn=self.fn, fp=self.fp, tn=self.tn)

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa; None where chance alone would give full agreement."""
        tp, fn, fp, tn = int(self.tp), int(self.fn), int(self.fp), int(self.tn)
        chance = (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)
        return 2 * (tp * tn - fn * fp) / chance if chance else None

    @property
    def informedness(self) -> float | None:
        """True pass rate + true fail rate - 1; None unless there are labels of both kinds."""
        good, bad = self.tp + self.fn, self.fp + self.tn
        return self.tp / good - self.fp / bad if good and bad else None


def judged_level(level: float) -> float:
    """The level of the judged interval from which Rogan–Gladen makes one at `level`."""
    return 1 - 2 * one_sided(level) / 3


def rogan_gladen_rate(judged: Interval, table: JudgeTable, *, level: float = 0.95) -> Interval:
    """The true pass rate behind a judged one, if the judge errs here as it did in `table`.

    `judged` is any interval on the judge's pass rate, made at `judged_level(level)`: a third of
    alpha goes to it and a third to each hit rate. The estimate is None for a judge that is no
    better than chance.
    """
    alpha = _third_of_alpha(judged, level)
    tp, fn, fp, tn = table.tp, table.fn, table.fp, table.tn

    def lowest(rate: float, hits: int, misses: int, alarms: int, rejections: int) -> float:
        when_true = upper_bound(hits, hits + misses, alpha)
        when_false = upper_bound(alarms, alarms + rejections, alpha)
        if when_true <= when_false:
            return 0.0
        return _clip((rate - when_false) / (when_true - when_false), 0.0)

    estimate, skill = None, table.informedness or 0.0
    if judged.estimate is not None and skill > 0:
        estimate = _clip((judged.estimate - fp / (fp + tn)) / skill, 0.0)
    lower = None if judged.lower is None else lowest(judged.lower, tp, fn, fp, tn)
    upper = None if judged.upper is None else 1 - lowest(1 - judged.upper, tn, fp, fn, tp)
    return _corrected(judged, level, estimate, lower, upper)


def rogan_gladen_difference(
    judged: Interval, table: JudgeTable, *, level: float = 0.95
) -> Interval:
    """The true difference in pass rates behind a judged one. See `rogan_gladen_rate`.

    Each bound keeps its sign. A judge that did no better than chance gives [-1, 1].
    """
    alpha = _third_of_alpha(judged, level)
    good, bad = table.tp + table.fn, table.fp + table.tn
    weakest = lower_bound(table.tp, good, alpha) - upper_bound(table.fp, bad, alpha)
    strongest = upper_bound(table.tp, good, alpha) - lower_bound(table.fp, bad, alpha)
    skill = table.informedness or 0.0

    def lowest(difference: float) -> float:
        if skill <= 0 or (difference < 0 and weakest <= 0):
            return -1.0
        return _clip(difference / (weakest if difference < 0 else strongest), -1.0)

    estimate = None
    if judged.estimate is not None and skill > 0:
        estimate = _clip(judged.estimate / skill, -1.0)
    lower = None if judged.lower is None else lowest(judged.lower)
    upper = None if judged.upper is None else -lowest(-judged.upper)
    return _corrected(judged, level, estimate, lower, upper)


def _third_of_alpha(judged: Interval, level: float) -> float:
    needed = judged_level(level)
    if judged.level < needed - 1e-12:
        raise ValueError(f"the judged interval needs level {needed:.6g}, got {judged.level:.6g}")
    return one_sided(needed)


def _clip(value: float, least: float) -> float:
    return min(1.0, max(least, value))


def _corrected(
    judged: Interval, level: float, estimate: float | None, lower: float | None, upper: float | None
) -> Interval:
    return replace(
        judged,
        estimate=estimate,
        lower=lower,
        upper=upper,
        level=level,
        method="rogan_gladen@1",
        assumptions=(*judged.assumptions, "judge_hit_rates_carry_over", "judge_beats_chance"),
    )
