"""Suites, systems, the runner, the store, metrics and release policies of sureval."""
