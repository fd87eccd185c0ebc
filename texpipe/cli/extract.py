from typing import Annotated

from typer import Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, Dataset, Descriptors, Where, grouped
from texpipe.cli.output import exit_if_failed, print_json
from texpipe.cli.progress import TerminalMonitor
from texpipe.cli.reading_options import ReadingOptions
from texpipe.text import visible


@grouped
def extract(
    dataset: Dataset,
    project: Project,
    reading: ReadingOptions,
    where: Where,
    descriptors: Descriptors = None,
    prune: Annotated[
        bool, Option("--prune", help="Go ahead even if most of the stored dataset's images are gone.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Compute the features that a store lacks for a dataset."""
    with where.open(project) as cluster:
        from texpipe.pipeline.extract.run import run_extraction

        options, specs = reading.over(project.dataset(dataset)), project.descriptors(descriptors)
        done = run_extraction(options, specs, project.store, cluster, TerminalMonitor(), prune=prune)
    if as_json:
        print_json(done.as_json())
    else:
        empty = f"; {done.empty:,} empty {options.unit} skipped" if done.empty else ""
        parts = f" ({done.regions - done.empty:,} {options.unit}{empty})" * (options.unit != "images")
        counts = f"{done.computed:,} images computed, {done.reused:,} reused, {done.failed:,} failed"
        print(visible(f"{done.dataset}: {counts}{parts}; store: {done.store}"))
    exit_if_failed(done.failures, "by `texpipe status --json`")
