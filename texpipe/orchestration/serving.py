"""A catalog's schedules as Prefect deployments, run by this process."""

from datetime import timedelta
from typing import Any

from prefect import Flow, schedules, serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import InvalidNameError
from prefect.types.entrypoint import EntrypointType

from texpipe.catalog.load import Catalog, load_catalog
from texpipe.errors import InputError
from texpipe.orchestration import flows
from texpipe.orchestration.server import configured_url

# A firing that finds the last one still running is dropped; queued, they could pile up without end.
_NO_OVERLAP = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)


def deployments(catalog: Catalog, only: Flow[..., Any] | None = None) -> list[RunnerDeployment]:
    """One for each schedule, or for each that runs the flow `only`."""
    found = []
    for name, schedule in catalog.schedules.items():
        flow = getattr(flows, schedule.flow)
        if only not in (None, flow):
            continue
        try:
            clock = schedules.Schedule(
                cron=schedule.cron,
                interval=timedelta(seconds=schedule.interval) if schedule.interval else None,
                timezone=schedule.timezone,
                active=True,  # stopping pauses it, and otherwise it would stay paused
            )
            deployment = flow.to_deployment(
                name,
                schedules=[clock],
                parameters={**schedule.parameters, "catalog": str(catalog.path)},
                concurrency_limit=_NO_OVERLAP,
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
        except (ValueError, InvalidNameError) as error:
            raise catalog.schedules.error(name, str(error)) from None
        found.append(deployment)
    if not found:
        raise InputError(f"{catalog.path} has no schedule to serve; add one under `schedules:`")
    return found


def run_schedules(served: list[RunnerDeployment]) -> None:
    """Until Ctrl-C or SIGTERM, which pause the schedules."""
    serve(*served, print_starting_message=False, query_seconds=5, webserver=False)


def serve_flow(flow: Flow[..., Any], catalog: str) -> None:
    served = deployments(load_catalog(catalog), flow)
    if not configured_url():
        raise InputError("set PREFECT_API_URL, or use `texpipe serve`, which starts a server of its own")
    run_schedules(served)
