"""The default text of numbers, percentages, durations and their changes."""

import math

__all__ = [
    "default_render_duration",
    "default_render_duration_diff",
    "default_render_number",
    "default_render_number_diff",
    "default_render_percentage",
]


def default_render_number(value: float | int) -> str:
    """An int in full; a float to three significant digits, with at least one decimal."""
    if isinstance(value, int):
        return f"{value:,d}"
    if not math.isfinite(value):
        return str(value)
    magnitude = math.floor(math.log10(abs(value))) if value else -1
    return f"{value:,.{max(1, 2 - magnitude)}f}"


def default_render_percentage(value: float) -> str:
    """A share as a percentage with one decimal."""
    return f"{value:,.1%}"


def default_render_duration(seconds: float) -> str:
    """Seconds in the unit that suits their size: µs, ms or s."""
    return _duration(seconds, sign="")


def default_render_number_diff(old: float | int, new: float | int) -> str | None:
    """The signed change and, for floats, its relative size; `None` if there is none to show."""
    if old == new:
        return None
    change = new - old
    if isinstance(change, int):
        return f"{change:+d}"
    if not math.isfinite(change):
        return None
    text = f"{change:+.3g}"
    if "." not in text and "e" not in text:
        text += ".0"
    return text + _relative(old, new)


def default_render_duration_diff(old: float, new: float) -> str | None:
    """The signed change as a duration, and its relative size; `None` if there is none to show."""
    if old == new or not math.isfinite(new - old):
        return None
    return _duration(new - old, sign="+") + _relative(old, new)


def _duration(seconds: float, *, sign: str) -> str:
    size = abs(seconds)
    if size == 0:
        return "0s"
    if not math.isfinite(size):
        return str(seconds)
    if size < 1e-3:
        return f"{seconds * 1e6:{sign},.{1 if size < 1e-6 else 0}f}µs"
    if size < 1:
        return f"{seconds * 1e3:{sign},.1f}ms"
    return f"{seconds:{sign},.1f}s"


def _relative(old: float, new: float) -> str:
    change, base = new - old, abs(old)
    # Against a base near zero, any change looks enormous.
    if base == 0 or (base < 0.01 and abs(change) > 10 * base):
        return ""
    percentage = f"{change / base:+,.1%}"
    if percentage[1:] == "0.0%":
        return ""
    if abs(change) <= base or old < 0:
        return f" / {percentage}"
    ratio = new / old
    return f" / {ratio:,.{1 if abs(ratio) < 100 else 0}f}x"
