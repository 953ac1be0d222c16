"""What each column shows for a run, a pair of runs, an average and a pair of averages.

A run that crashed has no output, results or durations; its side of a diff reads as missing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from sureval_reporting._averages import ReportCaseAggregate
from sureval_reporting._cases import EvaluationResult, ReportCase, ReportCaseFailure, Run
from sureval_reporting._cells import WARNING, CellRenderer, Shares
from sureval_reporting._coverage import Summary
from sureval_reporting._markup import Notation, literal, styled
from sureval_reporting._numbers import exact_percentage
from sureval_reporting.render_numbers import default_render_percentage


class Column(Protocol):
    @property
    def header(self) -> str: ...

    def cell(self, run: Run) -> str: ...

    def diff(self, old: Run, new: Run) -> str: ...

    def average(self, aggregate: ReportCaseAggregate) -> str: ...

    def average_diff(self, old: ReportCaseAggregate, new: ReportCaseAggregate) -> str: ...


class _NoAverage:
    def average(self, aggregate: ReportCaseAggregate) -> str:
        return ""

    def average_diff(self, old: ReportCaseAggregate, new: ReportCaseAggregate) -> str:
        return ""


@dataclass
class Payload(_NoAverage):
    header: str
    field: str
    renderer: CellRenderer

    def cell(self, run: Run) -> str:
        return self.renderer.render_value(None, getattr(run, self.field, None)) or "-"

    def diff(self, old: Run, new: Run) -> str:
        before, after = getattr(old, self.field, None), getattr(new, self.field, None)
        return self.renderer.render_diff(None, before, after) or "-"


class _Entries:
    """A column with a line for each named value."""

    kind: str

    def values(self, item: Run | ReportCaseAggregate) -> Mapping[str, Any]:
        raise NotImplementedError

    def renderer(self, key: str) -> tuple[CellRenderer, str | None]:
        """The renderer of an entry, and the name to put before its value."""
        raise NotImplementedError

    def cell(self, run: Run) -> str:
        return "\n".join(self._lines(run).values()) or "-"

    def diff(self, old: Run, new: Run) -> str:
        return "\n".join(self._diff_lines(old, new).values()) or "-"

    def average(self, aggregate: ReportCaseAggregate) -> str:
        return self._with_counts(self._lines(aggregate), aggregate)

    def average_diff(self, old: ReportCaseAggregate, new: ReportCaseAggregate) -> str:
        return self._with_counts(self._diff_lines(old, new), old, new)

    def _lines(self, item: Run | ReportCaseAggregate) -> dict[str, str]:
        lines = {}
        for key, value in self.values(item).items():
            renderer, name = self.renderer(key)
            lines[key] = renderer.render_value(name, value)
        return lines

    def _diff_lines(
        self, old: Run | ReportCaseAggregate, new: Run | ReportCaseAggregate
    ) -> dict[str, str]:
        before, after = self.values(old), self.values(new)
        lines = {}
        for key in sorted({*before, *after}):
            renderer, name = self.renderer(key)
            lines[key] = renderer.render_diff(name, before.get(key), after.get(key))
        return lines

    def _with_counts(self, lines: dict[str, str], *sides: ReportCaseAggregate) -> str:
        for key in lines:
            counts = [side.non_finite.get(f"{self.kind}.{key}", 0) for side in sides]
            if any(counts):
                text = " and ".join(map(str, counts))
                lines[key] += styled(f"\n({text} not finite)", WARNING)
        return "\n".join(lines.values()) or "-"


@dataclass
class Results(_Entries):
    """Scores or labels."""

    header: str
    renderers: Mapping[str, CellRenderer]
    notation: Notation
    reasons: bool
    diff_reasons: bool

    def __post_init__(self) -> None:
        self.kind = self.header.lower()

    def values(self, item: Run | ReportCaseAggregate) -> Mapping[str, Any]:
        entries = getattr(item, self.kind, {})
        if isinstance(item, ReportCase):
            return {key: result.value for key, result in entries.items()}
        return {key: Shares(v) if isinstance(v, dict) else v for key, v in entries.items()}

    def renderer(self, key: str) -> tuple[CellRenderer, str | None]:
        return self.renderers[key], key

    def cell(self, run: Run) -> str:
        lines = self._lines(run)
        if self.reasons:
            for key, result in getattr(run, self.kind, {}).items():
                if result.reason:
                    lines[key] += f"\n  Reason: {self.notation.text(result.reason)}\n"
        return "\n".join(lines.values()) or "-"

    def diff(self, old: Run, new: Run) -> str:
        lines = self._diff_lines(old, new)
        if self.diff_reasons:
            before, after = getattr(old, self.kind, {}), getattr(new, self.kind, {})
            for key in lines:
                lines[key] += _why_changed(before.get(key), after.get(key), self.notation)
        return "\n".join(lines.values()) or "-"


@dataclass
class Metrics(_Entries):
    renderers: Mapping[str, CellRenderer]
    header = "Metrics"
    kind = "metrics"

    def values(self, item: Run | ReportCaseAggregate) -> Mapping[str, Any]:
        return getattr(item, "metrics", {})

    def renderer(self, key: str) -> tuple[CellRenderer, str | None]:
        return self.renderers[key], key


@dataclass
class Durations(_Entries):
    duration_renderer: CellRenderer
    with_total: bool
    kind = "durations"

    @property
    def header(self) -> str:
        return "Durations" if self.with_total else "Duration"

    def values(self, item: Run | ReportCaseAggregate) -> Mapping[str, Any]:
        if isinstance(item, ReportCaseFailure) or (type(item) is Summary and not item.completed):
            return {}
        if self.with_total:
            return {"task": item.task_duration, "total": item.total_duration}
        return {"task": item.task_duration}

    def renderer(self, key: str) -> tuple[CellRenderer, str | None]:
        return self.duration_renderer, key if self.with_total else None


@dataclass
class Assertions:
    notation: Notation
    reasons: bool
    diff_reasons: bool
    explain: bool
    header = "Assertions"

    def cell(self, run: Run) -> str:
        if isinstance(run, ReportCaseFailure) or not self.reasons:
            return self._marks(run)
        parts = []
        for result in run.assertions.values():
            parts.append(f"{literal(result.name)}: {self.notation.mark(result.value)}\n")
            if result.reason:
                parts.append(f"  Reason: {self.notation.text(result.reason)}\n\n")
        return "".join(parts) or "-"

    def diff(self, old: Run, new: Run) -> str:
        marks = self._marks(old), self._marks(new)
        if isinstance(old, ReportCaseFailure) or isinstance(new, ReportCaseFailure):
            return self.notation.change(*marks)
        same_keys = list(old.assertions) == list(new.assertions)
        if same_keys and (marks[0] == marks[1] or not self.diff_reasons):
            return self.notation.change(*marks)
        lines = []
        for key in sorted({*old.assertions, *new.assertions}):
            sides = old.assertions.get(key), new.assertions.get(key)
            change = self.notation.change(
                *("-" if side is None else self.notation.mark(side.value) for side in sides)
            )
            why = _why_changed(*sides, self.notation) if self.diff_reasons else ""
            lines.append(f"{literal(key)}: {change}{why}")
        return "\n".join(lines)

    def average(self, aggregate: ReportCaseAggregate) -> str:
        if aggregate.assertions is None:
            return ""
        percentage = exact_percentage if self.explain else default_render_percentage
        return f"{percentage(aggregate.assertions)} {self.notation.mark(True)}"

    def average_diff(self, old: ReportCaseAggregate, new: ReportCaseAggregate) -> str:
        before, after = self.average(old), self.average(new)
        if before == after:
            return after
        change = self.notation.change(before or "-", after or "-")
        if self.explain and old.assertions is not None and new.assertions is not None:
            return styled(change, "green" if new.assertions > old.assertions else "red")
        return change

    def _marks(self, run: Run) -> str:
        if isinstance(run, ReportCaseFailure):
            return "[red]crashed[/]"
        return "".join([self.notation.mark(r.value) for r in run.assertions.values()]) or "-"


@dataclass
class EvaluatorFailures(_NoAverage):
    notation: Notation
    header = "Evaluator Failures"

    def cell(self, run: Run) -> str:
        lines = [
            styled(literal(failure.name), "red")
            + (f": {self.notation.text(failure.error_message)}" if failure.error_message else "")
            for failure in getattr(run, "evaluator_failures", ())
        ]
        return "\n".join(lines) or "-"

    def diff(self, old: Run, new: Run) -> str:
        before, after = self.cell(old), self.cell(new)
        return after if before == after else f"{before}\n{self.notation.arrow}\n{after}"


def _why_changed(
    old: EvaluationResult[Any] | None, new: EvaluationResult[Any] | None, notation: Notation
) -> str:
    if old and new and old.value == new.value:
        return ""
    return "".join(
        f"\n  {label}: {notation.text(result.reason)}"
        for label, result in (("Reason", new), ("Was", old))
        if result and result.reason
    )
