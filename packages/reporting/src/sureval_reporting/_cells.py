"""One value, or the change in one value, as markup."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from sureval_reporting._config import RenderNumberConfig, RenderValueConfig
from sureval_reporting._markup import MISSING, Notation, literal, styled
from sureval_reporting._numbers import exact_percentage
from sureval_reporting.render_numbers import (
    default_render_duration,
    default_render_duration_diff,
    default_render_number,
    default_render_number_diff,
)

WARNING = "yellow"


class CellRenderer(Protocol):
    """Writes values as rich markup, after `name: ` unless the name is `None`."""

    def render_value(self, name: str | None, v: Any) -> str: ...

    def render_diff(self, name: str | None, old: Any, new: Any) -> str: ...


class Shares(dict[str, float]):
    """The share of each value of a label, which a formatter for one value may not expect."""


class ValueRenderer:
    """Payloads and labels."""

    def __init__(self, config: RenderValueConfig, notation: Notation, *, explain: bool) -> None:
        self._formatter = _callable(config.get("value_formatter", "{}"))
        self._differs = config.get("diff_checker", _unequal)
        self._detail = config.get("diff_formatter")
        self._style = config.get("diff_style", "magenta")
        self._notation = notation
        self._explain = explain
        self._shows_types = explain and "value_formatter" not in config

    def render_value(self, name: str | None, v: Any) -> str:
        return _named(name, MISSING if v is None else self._notation.text(self._format(v)))

    def render_diff(self, name: str | None, old: Any, new: Any) -> str:
        texts = ["" if value is None else self._format(value) for value in (old, new)]
        if self._shows_types and texts[0] == texts[1] and type(old) is not type(new):
            texts = [repr(old), repr(new)]
        if texts[0] == texts[1]:
            return _named(name, self._notation.text(texts[0]) or MISSING)
        focus = _first_difference(*texts) if self._notation.max_length else 0
        before, after = (self._notation.text(text, focus=focus) or MISSING for text in texts)
        change = f"{before} {self._notation.arrow} {after}"
        if self._differs is None or not self._differs(old, new):
            return _named(name, change)
        return _highlighted(name, change, self._detail and self._detail(old, new), self._style)

    def _format(self, value: Any) -> str:
        if not isinstance(value, Shares):
            return str(self._formatter(value))
        if self._explain:
            return ", ".join(f"{self._format(v)} {exact_percentage(s)}" for v, s in value.items())
        try:
            return str(self._formatter(dict(value)))
        except (AttributeError, LookupError, TypeError, ValueError):
            return str({self._format(label): share for label, share in value.items()})


class NumberRenderer:
    """Scores, metrics and durations. `defaults` fills the gaps that `config` and its unit leave."""

    def __init__(
        self,
        config: RenderNumberConfig,
        defaults: RenderNumberConfig,
        notation: Notation,
    ) -> None:
        merged = defaults.copy()
        if config.get("unit") == "seconds":
            merged |= _duration_defaults(notation.ascii_only)
        merged |= config
        higher_is_better = merged.get("higher_is_better")
        up, down = {True: ("green", "red"), False: ("red", "green"), None: (WARNING, WARNING)}[
            higher_is_better
        ]
        self._increase = merged.get("diff_increase_style", up)
        self._decrease = merged.get("diff_decrease_style", down)
        self._formatter = _callable(merged.get("value_formatter", default_render_number))
        self._detail = merged.get("diff_formatter", default_render_number_diff)
        self._atol = merged.get("diff_atol", 1e-6)
        self._rtol = merged["diff_rtol"]
        self._notation = notation

    def render_value(self, name: str | None, v: Any) -> str:
        return _named(name, self._markup(v))

    def render_diff(self, name: str | None, old: Any, new: Any) -> str:
        before, after = self._markup(old), self._markup(new)
        change = self._notation.change(before, after)
        if before == after or old is None or new is None:
            return _named(name, change)
        if not (math.isfinite(old) and math.isfinite(new)):
            return _highlighted(name, change, None, WARNING)
        if abs(new - old) < self._atol + self._rtol * abs(old):
            return _named(name, change)
        style = self._increase if new > old else self._decrease
        return _highlighted(name, change, self._describe(old, new), style)

    def _markup(self, value: float | None) -> str:
        if value is None:
            return MISSING
        if not math.isfinite(value):
            return styled(f"{value} (not finite)", WARNING)
        return literal(str(_allowing_means(self._formatter, default_render_number, value)))

    def _describe(self, old: float, new: float) -> str | None:
        if isinstance(self._detail, str):
            return _allowing_means(self._detail.format, "{:+g}".format, new - old)
        return self._detail and _allowing_means(self._detail, default_render_number_diff, old, new)


def _duration_defaults(ascii_only: bool) -> RenderNumberConfig:
    micro = "u" if ascii_only else "µ"
    return {
        "value_formatter": lambda value: default_render_duration(value).replace("µ", micro),
        "diff_formatter": lambda old, new: (default_render_duration_diff(old, new) or "").replace(
            "µ", micro
        ),
        "diff_rtol": 0.1,
        "higher_is_better": False,
    }


def _allowing_means(
    formatter: Callable[..., str | None], fallback: Callable[..., str | None], *values: float
) -> str | None:
    """Call a formatter that may be written for ints, though their mean is a float."""
    try:
        return formatter(*values)
    except (TypeError, ValueError):
        whole = tuple(round(value) for value in values)
        text = formatter(*whole)  # A formatter that is simply broken raises again.
        return text if whole == values else fallback(*values)


def _callable(formatter: str | Callable[[Any], str]) -> Callable[[Any], str]:
    return formatter.format if isinstance(formatter, str) else formatter


def _unequal(old: Any, new: Any) -> bool:
    try:
        return bool(old != new)
    except ValueError:  # Arrays have no single truth value; their text already differs.
        return True


def _first_difference(old: str, new: str) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _named(name: str | None, markup: str) -> str:
    return f"{literal(name)}: {markup}" if name else markup


def _highlighted(name: str | None, change: str, detail: str | None, style: str) -> str:
    markup = styled(f"{change} ({literal(detail)})" if detail else change, style)
    return f"[bold]{literal(name)}[/]: {markup}" if name else markup
