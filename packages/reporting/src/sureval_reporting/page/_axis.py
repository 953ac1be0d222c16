"""Numbers as positions, in percent of an axis, so that a plot fits any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_STEPS = (1, 2, 2.5, 5, 10)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float
    percent: bool = False
    signed: bool = False

    @classmethod
    def around(
        cls, values: Iterable[float | None], *, percent: bool = False, signed: bool = False
    ) -> "Axis":
        """The narrowest axis with round ends that holds the values."""
        known = [value for value in values if value is not None and abs(value) < 1e300]
        low, high = min(known, default=0.0), max(known, default=1.0)
        if high - low <= max(abs(high) * 1e-9, 1e-300):
            low, high = min(low, 0.0), max(high, 0.0) or 1.0
        size = 10.0 ** math.floor(math.log10((high - low) / 4))
        step = next(size * each for each in _STEPS if size * each * 4.001 >= high - low)
        low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
        return cls(low, high, step, percent, signed)

    def at(self, value: float) -> float:
        return round(min(100.0, max(0.0, (value - self.low) / (self.high - self.low) * 100)), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        steps = range(math.ceil(self.low / self.step - 1e-9), int(self.high / self.step // 1) + 2)
        values = [n * self.step for n in steps if n * self.step <= self.high + self.step * 1e-9]
        return [(self.at(value), self._label(value)) for value in values]

    def _label(self, value: float) -> str:
        text = f"{value * (100 if self.percent else 1):{'+' if self.signed and value else ''},.8g}"
        return text + ("%" if self.percent and not self.signed else "")


@dataclass(frozen=True)
class Mark:
    """An estimate and its interval. An unbounded side runs off the end of the axis."""

    tone: str
    point: float | None
    span: tuple[float, float] | None = None
    open_low: bool = False
    open_high: bool = False


@dataclass(frozen=True)
class Guide:
    at: float
    label: str = ""
    kind: str = "bar"


@dataclass(frozen=True)
class Plot:
    axis: Axis
    marks: Sequence[Mark]
    guides: Sequence[Guide] = ()
    barred: Sequence[tuple[float, float]] = ()
    """Stretches of the axis that a rule does not accept."""
