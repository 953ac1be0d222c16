"""Run sureval on an existing Dask cluster."""
