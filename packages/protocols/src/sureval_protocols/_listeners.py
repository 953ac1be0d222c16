"""Where a test runner hears of gates, without having to import the engine."""

from collections.abc import Callable
from typing import Any

gate_listeners: list[Callable[[Any], None]] = []
"""`assert_gate` calls each with the run or comparison, before it raises or warns."""
