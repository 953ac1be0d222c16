"""Decide whether an AI system is good enough to ship."""
