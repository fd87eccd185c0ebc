"""Every Prefect flow and task."""
