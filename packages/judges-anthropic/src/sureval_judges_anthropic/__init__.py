"""Anthropic models as sureval judges."""

from ._messages import ANTHROPIC

__all__ = ["ANTHROPIC"]
