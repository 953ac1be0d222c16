"""What happened to one case: its output, its verdicts, or the error that stopped it."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, cast

from pydantic import model_validator
from typing_extensions import TypeVar

from sureval_reporting._fields import SAVED, Attributes, Float, Model, Number, Text

InputsT = TypeVar("InputsT", default=Any)
OutputT = TypeVar("OutputT", default=Any)
MetadataT = TypeVar("MetadataT", default=Any)
ValueT = TypeVar("ValueT", default=bool | int | float | str, covariant=True)
T = TypeVar("T")


class EvaluatorSpec(Model):
    """Names an evaluator and its arguments. Also read from `"X"`, `{"X": 3}`, `{"X": {"a": 1}}`."""

    name: Text
    arguments: Annotated[tuple[Any] | dict[str, Any] | None, SAVED]

    @property
    def args(self) -> tuple[Any, ...]:
        return self.arguments if isinstance(self.arguments, tuple) else ()

    @property
    def kwargs(self) -> dict[str, Any]:
        return self.arguments if isinstance(self.arguments, dict) else {}

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"name": data, "arguments": None}
        if isinstance(data, dict) and len(data) == 1:
            [(name, value)] = data.items()
            keywords = isinstance(value, dict) and all(isinstance(key, str) for key in value)
            return {"name": name, "arguments": value if keywords else (value,)}
        return data


@dataclass(kw_only=True)
class EvaluationResult(Generic[ValueT]):
    """One verdict on one case: a bool is an assertion, a number a score, a string a label."""

    name: Text
    value: ValueT
    reason: Text | None
    source: EvaluatorSpec
    evaluator_version: Text | None = None

    def downcast(self, *value_types: type[T]) -> "EvaluationResult[T] | None":
        """This result if its value has one of the types. A bool matches only `bool`."""
        if isinstance(self.value, bool):
            matches = bool in value_types
        else:
            matches = isinstance(self.value, value_types)
        return cast("EvaluationResult[T]", self) if matches else None


@dataclass(kw_only=True)
class EvaluatorFailure:
    """An evaluator that raised."""

    name: Text
    error_message: Text
    error_stacktrace: Text
    source: EvaluatorSpec
    evaluator_version: Text | None = None
    error_type: Text | None = None


@dataclass(kw_only=True)
class ReportCase(Generic[InputsT, OutputT, MetadataT]):
    """A task run that produced an output. Durations are seconds; the total includes evaluators."""

    name: Text
    inputs: Annotated[InputsT, SAVED]
    metadata: Annotated[MetadataT | None, SAVED]
    expected_output: Annotated[OutputT | None, SAVED]
    output: Annotated[OutputT, SAVED]
    metrics: dict[Text, Number]
    attributes: Attributes
    scores: dict[Text, EvaluationResult[Number]]
    labels: dict[Text, EvaluationResult[Text]]
    assertions: dict[Text, EvaluationResult[bool]]
    task_duration: Float
    total_duration: Float
    source_case_name: Text | None = None
    trace_id: Text | None = None
    span_id: Text | None = None
    evaluator_failures: list[EvaluatorFailure] = field(default_factory=list)


@dataclass(kw_only=True)
class ReportCaseFailure(Generic[InputsT, OutputT, MetadataT]):
    """A task run that raised."""

    name: Text
    inputs: Annotated[InputsT, SAVED]
    metadata: Annotated[MetadataT | None, SAVED]
    expected_output: Annotated[OutputT | None, SAVED]
    error_message: Text
    error_stacktrace: Text
    source_case_name: Text | None = None
    trace_id: Text | None = None
    span_id: Text | None = None


Run = ReportCase | ReportCaseFailure
