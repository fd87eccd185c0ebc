"""Dask clusters, and batches of work on them."""
