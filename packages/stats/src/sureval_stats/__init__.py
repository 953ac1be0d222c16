"""Finite-sample confidence intervals for evaluations."""
