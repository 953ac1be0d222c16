"""Stored runs and comparisons, as users hold them."""
