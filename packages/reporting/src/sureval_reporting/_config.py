"""The options of a table, and of the values and numbers in it."""

from collections.abc import Callable
from typing import Any, Literal, TypedDict

LOWER_IS_BETTER = "lower_is_better"
"""The key of `experiment_metadata` that lists the scores which should fall."""


class RenderValueConfig(TypedDict, total=False):
    """How a payload or a label is written. A string formatter is a `str.format` template."""

    value_formatter: str | Callable[[Any], str]
    diff_checker: Callable[[Any, Any], bool] | None
    diff_formatter: Callable[[Any, Any], str | None] | None
    diff_style: str


class RenderNumberConfig(TypedDict, total=False):
    """How a score, metric or duration is written, and which changes stand out.

    A change stands out from `diff_atol + diff_rtol * abs(old)`. `higher_is_better` picks its
    colour, and `unit="seconds"` gives the keys you leave out the defaults of a duration.
    """

    value_formatter: str | Callable[[Any], str]
    diff_formatter: str | Callable[[Any, Any], str | None] | None
    diff_atol: float
    diff_rtol: float
    diff_increase_style: str
    diff_decrease_style: str
    higher_is_better: bool
    unit: Literal["seconds"]


class TableOptions(TypedDict, total=False):
    """Keyword options shared by `print`, `render` and `console_table`."""

    include_input: bool
    include_metadata: bool
    include_expected_output: bool
    include_output: bool
    include_durations: bool
    include_total_duration: bool
    include_removed_cases: bool
    include_averages: bool
    include_evaluator_failures: bool
    include_reasons: bool
    input_config: RenderValueConfig | None
    metadata_config: RenderValueConfig | None
    output_config: RenderValueConfig | None
    label_configs: dict[str, RenderValueConfig] | None
    score_configs: dict[str, RenderNumberConfig] | None
    metric_configs: dict[str, RenderNumberConfig] | None
    duration_config: RenderNumberConfig | None
    include_diff_reasons: bool
    only_changed: bool
    max_rows: int | None
    max_cell_length: int | None
    explain: bool


class PrintOptions(TableOptions, total=False):
    """Keyword options of `print` and `render`."""

    include_errors: bool
    include_error_stacktrace: bool
    include_analyses: bool
