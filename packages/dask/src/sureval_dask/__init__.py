"""Run sureval on an existing Dask cluster."""

from ._executor import DaskExecutor

__all__ = ["DaskExecutor"]
