"""How other code hears of a run's progress and gates, without having to import the engine."""

from collections.abc import Callable
from typing import Any

EventSink = Callable[[dict[str, Any]], None]
"""Is given each event of a run: JSON with a `type`, a `run_id` and a `timestamp`."""

gate_listeners: list[Callable[[Any], None]] = []
"""`assert_gate` calls each with the run or comparison, before it raises or warns."""
