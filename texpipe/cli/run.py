import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, Where, grouped
from texpipe.cli.output import tell
from texpipe.cli.progress import TerminalMonitor
from texpipe.cli.results import finish_evaluation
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
    project = project.for_experiment(experiment)
    check_writable(report or project.reports)
    options, store = where.over(project.cluster), project.given_store and absolute(project.given_store)

    # The progress bars and texpipe's own errors say the same more briefly; the server still gets every log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    from texpipe.cluster.connect import open_cluster
    from texpipe.orchestration.server import configured_url, server_for_one_run

    tell(f"Using the Prefect server at {url}" if (url := configured_url()) else "Starting Prefect")
    with server_for_one_run() as ready, open_cluster(options) as cluster:
        from texpipe.orchestration import flows

        ready()
        with flows.called_from(TerminalMonitor(), cluster):
            evaluation, page = flows.evaluation(
                experiment,
                catalog=str(project.catalog.path) if project.catalog else None,
                store=store,
                report=str(report.absolute()) if report else None,
            )
    finish_evaluation(evaluation, page, as_json=as_json)
