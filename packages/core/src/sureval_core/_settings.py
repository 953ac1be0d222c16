"""Settings of a run that the SDK and the project file share."""

from typing import Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from sureval_protocols import Name, Record


class ConcurrencyConfig(Record):
    system: PositiveInt = 8
    """Simultaneous system calls."""
    judge: PositiveInt = 4
    """Simultaneous calls per provider, base URL and model."""


class Budget(Record):
    """Once any limit is reached no new call starts. System and judge calls count, and retries."""

    model_calls: PositiveInt | None = None
    tokens: PositiveInt | None = None
    usd: PositiveFloat | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("give at least one of model_calls, tokens and usd")
        return self


class Price(Record):
    """US dollars per million tokens of a judge's model."""

    model: Name
    input_per_mtok: NonNegativeFloat
    output_per_mtok: NonNegativeFloat
