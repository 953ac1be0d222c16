"""Numbers for where the default formatters would hide a failure or run long."""

import math

from sureval_reporting.render_numbers import default_render_number, default_render_percentage


def exact_percentage(share: float) -> str:
    """A percentage with enough decimals that only all reads 100% and only none reads 0%."""
    distance = min(share, 1 - share)
    if not 0 < distance < 0.001:
        return default_render_percentage(share)
    return f"{share:.{math.ceil(-math.log10(distance)) - 2}%}"


def compact_number(value: float) -> str:
    """The default text of a number, with an exponent where that would run long."""
    if isinstance(value, float) and value and not 1e-6 <= abs(value) < 1e15:
        return f"{value:.2e}"
    return default_render_number(value)
