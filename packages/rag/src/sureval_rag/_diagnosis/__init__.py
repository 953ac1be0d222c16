"""Experiments on the failed cases of a stored run."""
