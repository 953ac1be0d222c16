"""OpenAI and OpenAI-compatible servers as sureval judges."""

from ._chat import OPENAI, OPENAI_COMPATIBLE

__all__ = ["OPENAI", "OPENAI_COMPATIBLE"]
