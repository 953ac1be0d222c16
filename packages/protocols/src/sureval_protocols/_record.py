"""The base of every record."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

Name = Annotated[str, StringConstraints(min_length=1)]


class Record(BaseModel):
    """An immutable model that rejects unknown fields."""

    # Most commands touch few records, so each builds its validator on first use.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)
