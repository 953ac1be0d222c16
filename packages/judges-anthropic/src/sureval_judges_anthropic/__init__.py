"""Anthropic models as sureval judges."""
