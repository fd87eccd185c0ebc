import os
import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from texpipe.catalog.demo import is_demo
from texpipe.cli.options import CATALOG, AsJson, Project, Where, grouped
from texpipe.cli.output import finish_evaluation, tell
from texpipe.cli.progress import TerminalMonitor
from texpipe.cluster.options import ClusterOptions
from texpipe.errors import InputError
from texpipe.locations import absolute, check_writable


@grouped
def run(
    experiment: Annotated[
        str, Argument(help="An experiment of the catalog, or `demo`.", metavar="EXPERIMENT")
    ],
    project: Project,
    where: Where,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Write the report here. Default: a new folder.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run an experiment as a Prefect flow, and write its report. `demo` needs no data and no catalog."""
    # Everything that can be wrong without a server is checked before one is started.
    catalog = project.loaded
    if is_demo(experiment, catalog):
        options = ClusterOptions(**vars(where))
    elif catalog:
        catalog.experiments.named(experiment)
        options = where.options(project)
    else:
        raise InputError(
            f"there is no {CATALOG} here; write one with `texpipe init`, or try `texpipe run demo`"
        )
    check_writable(report or project.reports)
    store = None if project.store is None else absolute(project.store)

    # The progress bars and texpipe's own errors say the same more briefly; the server still gets every log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    from texpipe.cluster.connect import open_cluster
    from texpipe.orchestration.server import configured_url, server_for_one_run

    tell(f"Using the Prefect server at {url}" if (url := configured_url()) else "Starting Prefect")
    with server_for_one_run() as ready, open_cluster(options) as cluster:
        from texpipe.orchestration import flows

        ready()
        with flows.called_from(TerminalMonitor(), cluster):
            evaluation, page = flows.evaluation(
                experiment,
                catalog=str(catalog.path) if catalog else None,
                store=store,
                report=str(report.absolute()) if report else None,
            )
    finish_evaluation(evaluation, page, as_json=as_json)
