from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, Dataset, Overwrite, Where, command_line, grouped
from texpipe.cli.output import exit_if_failed, print_json, print_table
from texpipe.cli.progress import TerminalMonitor
from texpipe.cli.reading_options import ReadingOptions
from texpipe.locations import check_writable
from texpipe.text import visible

SHOWN_CLASSES = 30


@grouped
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that `texpipe train` wrote.")],
    dataset: Dataset,
    output: Annotated[Path, Option("-o", "--output", metavar="OUT", help="A .csv or .parquet file.")],
    project: Project,
    reading: ReadingOptions,
    where: Where,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Write a page of the least sure and the strangest images.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Give each image a class or number, a confidence and a novelty, and flag those that are unknown."""
    if report:
        check_writable(report)
    monitor, page = TerminalMonitor(), None
    with where.open(project) as cluster:
        from texpipe.pipeline.predict.model import load_model
        from texpipe.pipeline.predict.run import check_target, run_prediction

        check_target(output, overwrite=overwrite)
        trained = load_model(model)
        if reading.stride and not reading.patch:
            reading = replace(reading, patch=trained.recipes[0].patch)
        options = reading.over(project.dataset(dataset))
        tally = run_prediction(trained, options, output, project.store, cluster, monitor)
    if report:
        from texpipe.pipeline.predict.page import write_page

        page = str(
            monitor.stage("write the report", lambda: write_page(tally, report, command_line())).absolute()
        )
    if as_json:
        print_json(tally.as_json() | {"output": str(output.absolute()), "report": page})
    else:
        print(*tally.lines(), "", sep="\n")
        if tally.predicted:
            counts = tally.predicted.most_common(SHOWN_CLASSES)
            others = tally.predicted.total() - sum(count for _, count in counts)
            print_table(
                ["predicted, and not unknown", "rows"], counts + [("(others)", others)] * (others > 0)
            )
            print()
        for caveat in tally.caveats():
            print(visible(caveat), end="\n\n")
        print(visible(f"Predictions: {output.absolute()}"))
        if page:
            print(visible(f"Report: {page}"))
    exit_if_failed(tally.failures, "in the failures.csv of --report")
