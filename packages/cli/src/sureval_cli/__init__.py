"""The sureval command."""

from ._main import main, run_command

__all__ = ["main", "run_command"]
