"""Prefect's own start-up: a flow that does nothing, on its embedded server."""

from prefect import flow

flow(lambda: None, name="empty")()
