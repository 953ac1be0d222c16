"""From a user's rows to scenarios."""

from ._scenarios import read_scenarios

__all__ = ["read_scenarios"]
