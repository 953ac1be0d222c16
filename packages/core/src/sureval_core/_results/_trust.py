"""What the store knows about the judges of a run."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._analysis import ReleasePolicy
from .._store._runs import Columns
from .._store._suites import Suite

if TYPE_CHECKING:
    from .._analysis import JudgeTrust


def trust_in(
    suite: Suite, run_id: str, columns: Columns, policy: ReleasePolicy | None
) -> "Mapping[str, JudgeTrust]":
    """By criterion. A judge without an entry is unvalidated."""
    return {}
