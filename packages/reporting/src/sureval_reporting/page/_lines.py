"""Rules, metrics and slices, each with its interval placed on an axis."""

from collections.abc import Iterable, Iterator

from sureval_protocols import Decision, DecisionState, Difference, Estimate, Interval
from sureval_reporting.views._figures import (
    count_text,
    estimate_text,
    remarks,
    slice_mark,
    slice_name,
)
from sureval_reporting.views._rules import Rule
from sureval_reporting.views._tables import Figures

from ._axis import Axis, Guide, Mark, Plot
from ._model import Line, SliceGroup

_SLICES = 200
_TONES = {DecisionState.PASS: "good", DecisionState.FAIL: "bad"}


def rule_line(rule: Rule) -> Line:
    decision, estimate = rule.decision, rule.estimate
    tone = _TONES.get(decision.state, "warn")
    cause = f"{rule.cause} ({', '.join(decision.reasons)})."
    counts = decision.max_failures is not None
    return Line(
        name=decision.rule_id,
        about=rule.bar,
        badge=decision.state.words,
        tone=tone,
        value=estimate_text(estimate),
        detail=count_text(estimate) if counts and estimate else rule.interval,
        plot=_rule_plot(decision, estimate, tone) if estimate and not counts else None,
        notes=[note for note in (cause, rule.advice) if note and (counts or not rule.passed)],
    )


def _rule_plot(decision: Decision, estimate: Estimate, tone: str) -> Plot:
    interval = estimate.interval
    if decision.decided_lower is not None or decision.decided_upper is not None:
        interval = Interval(lower=decision.decided_lower, upper=decision.decided_upper)
    floor, ceiling = _accepted(decision)
    bars = [bar for bar in (floor, ceiling) if bar is not None]
    zero = [0.0] if isinstance(estimate, Difference) else []
    values = [v for v in (*_values([estimate]), *_bounds(interval), *bars, *zero) if v is not None]
    # Room on the far side of a bar shows which side the rule refuses.
    room = (max(values, default=0) - min(values, default=0)) / 8
    padded = [bar + side * room for bar in bars for side in (-1, 1)]
    if _is_percent(estimate) and not zero:
        padded = [min(1.0, max(0.0, value)) for value in padded]
    axis = _axis(estimate, [*values, *padded])
    guides = [Guide(axis.at(value), kind="reference") for value in zero if value not in bars]
    label = "bar" if not zero else "margin" if decision.margin else "no change"
    guides += [Guide(axis.at(bar), label) for bar in bars]
    barred = [(0.0, axis.at(floor))] if floor is not None else []
    barred += [(axis.at(ceiling), 100.0)] if ceiling is not None else []
    return Plot(axis, [_mark(axis, estimate.estimate, interval, tone)], guides, barred)


def _accepted(decision: Decision) -> tuple[float | None, float | None]:
    """The lowest and highest value that the rule accepts."""
    margin = decision.margin or 0.0
    if decision.rule_kind == "equivalence":
        return -margin, margin
    compares = decision.rule_kind in ("superiority", "non_inferiority")
    if decision.direction == "max":
        return None, margin if compares else decision.threshold
    return -margin if compares else decision.threshold, None


def metric_lines(figures: Figures) -> list[Line]:
    lines = []
    for metric in figures.metrics:
        drawn = _drawn(figures, metric)
        ends = (0.0, 1.0) if _is_percent(metric) and not figures.sides else ()
        axis = _axis(next(iter(drawn.values())), (*_values(drawn.values()), *ends))
        lines.append(_line(figures, metric, axis, []))
    return lines


def slice_groups(figures: Figures) -> list[SliceGroup]:
    groups = []
    whole = {metric.metric: metric.estimate for metric in figures.metrics if not figures.sides}
    for metric, every in figures.slices.items():
        shown, overall = every[:_SLICES], whole.get(metric)
        drawn = [each for one in shown for each in _drawn(figures, one).values()]
        axis = _axis(drawn[0], (*_values(drawn), overall))
        guides = [] if overall is None else [Guide(axis.at(overall), kind="reference")]
        lines = [_line(figures, each, axis, guides) for each in shown]
        groups.append(SliceGroup(metric, lines, len(every) - len(shown)))
    return sorted(groups, key=lambda group: not any(line.badge for line in group.lines))


def _line(figures: Figures, estimate: Estimate, axis: Axis, guides: list[Guide]) -> Line:
    drawn, name, badge = _drawn(figures, estimate), slice_name(estimate.scope), slice_mark(estimate)
    tone = "bad" if figures.sides else "warn"
    value = estimate_text(estimate)
    detail = estimate.display.interval if estimate.interval else "no interval"
    if figures.sides and isinstance(estimate, Difference):
        detail = f"{value} {detail}"
        value = " → ".join(map(estimate_text, figures.sides(estimate)))
    marks = [_mark(axis, each.estimate, each.interval, role) for role, each in drawn.items()]
    return Line(
        name=name or estimate.metric,
        slice=name,
        about=count_text(estimate),
        badge=badge,
        tone=tone if badge else "",
        value=value,
        detail=detail,
        plot=Plot(axis, marks, guides),
        notes=[] if name else remarks(estimate),
    )


def _drawn(figures: Figures, estimate: Estimate) -> dict[str, Estimate]:
    """Both versions of a comparison share one axis."""
    if not (figures.sides and isinstance(estimate, Difference)):
        return {"candidate": estimate}
    before, after = figures.sides(estimate)
    return {"baseline": before, "candidate": after} if before and after else {"change": estimate}


def _is_percent(estimate: Estimate) -> bool:
    return estimate.type == "BINARY_RATE" or estimate.display.estimate.endswith("%")


def _axis(like: Estimate, values: Iterable[float | None]) -> Axis:
    return Axis.around(values, percent=_is_percent(like), signed=isinstance(like, Difference))


def _bounds(interval: Interval | None) -> tuple[float | None, float | None]:
    return (interval.lower, interval.upper) if interval else (None, None)


def _values(estimates: Iterable[Estimate]) -> Iterator[float | None]:
    for each in estimates:
        yield from (each.estimate, *_bounds(each.interval))


def _mark(axis: Axis, estimate: float | None, interval: Interval | None, tone: str) -> Mark:
    point = None if estimate is None else axis.at(estimate)
    if interval is None:
        return Mark(tone, point)
    lower, upper = _bounds(interval)
    span = 0.0 if lower is None else axis.at(lower), 100.0 if upper is None else axis.at(upper)
    return Mark(tone, point, span, lower is None, upper is None)
