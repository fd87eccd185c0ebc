from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from texpipe.catalog.project import Project
from texpipe.cli.options import (
    AsJson,
    Metric,
    OneDescriptor,
    Overwrite,
    StoredDataset,
    Where,
    command_line,
    grouped,
    one_descriptor,
)
from texpipe.cli.output import exit_if_failed, print_json, print_table, tell
from texpipe.cli.progress import TerminalMonitor
from texpipe.locations import check_writable
from texpipe.text import visible


@grouped
def search(
    image: Annotated[str, Argument(metavar="IMAGE_OR_DATASET", help="One query, or a dataset of them.")],
    project: Project,
    where: Where,
    descriptor: OneDescriptor = None,
    dataset: StoredDataset = None,
    k: Annotated[int, Option("-k", min=1, help="How many neighbours.")] = 5,
    mask: Annotated[str | None, Option(metavar="FILE", help="The query's mask, or a folder of them.")] = None,
    metric: Metric = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="OUT", help="A .csv or .parquet file.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="DIR", help="Write a contact sheet here.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """List the nearest neighbours in a store of an image, or of every image of a dataset."""
    monitor, failures = TerminalMonitor(), []
    with where.open(project) as cluster:
        from texpipe.datasets.locators import is_image
        from texpipe.pipeline.dispatch import Dispatcher
        from texpipe.pipeline.export.stored import open_store
        from texpipe.pipeline.failures import LISTED_FAILURES
        from texpipe.pipeline.search import queries
        from texpipe.pipeline.search.run import Searcher, describe_query

        if output:
            queries.check_target(output, overwrite=overwrite)
        if report:
            check_writable(report)
        features = open_store(project.store).features(one_descriptor(project, descriptor), dataset)
        about: dict[str, Any] = {"dataset": features.dataset, "spec": features.recipe["spec"]}
        searcher, options = (
            Searcher.of(features, k, metric, Dispatcher(cluster, monitor)),
            project.dataset(image),
        )
        if is_image(options.location) and not (output or report):
            rows = searcher.nearest(describe_query(options.location, features, mask)[None])[0].to_pylist()
        else:
            options = replace(options, masks=mask or options.masks)
            found = monitor.stage("search", lambda: queries.search_all(options, searcher, output))
            rows, failures = [row for _, table, _ in found.shown for row in table.to_pylist()], found.failures
            about |= {
                "queries": found.queries,
                "failed": len(failures),
                "failures": failures[:LISTED_FAILURES],
            }
            if output:
                about["output"] = str(output.absolute())
            elif found.queries > len(found.shown):
                tell(f"These are the first {len(found.shown)} of {found.queries:,} queries; -o writes all.")
            if report:
                from texpipe.pipeline.search.sheet import write_sheet

                about["report"] = str(write_sheet(found, searcher, report, command_line()).absolute())
    if as_json:
        print_json({"neighbours": rows} | about)
    else:
        if not output:
            header = ["query", "id", "label", "top", "left", "value"]
            cells = [[*map(row.get, header), f"{row['distance']:.6f}"] for row in rows]
            print_table([*header, "distance"], cells, left=3)
        for key in sorted(about.keys() & {"output", "report"}):
            print(visible(f"{key.capitalize()}: {about[key]}"))
    if failures:
        import pyarrow as pa

        exit_if_failed(pa.Table.from_pylist(failures), "in the failures.csv of --report")
