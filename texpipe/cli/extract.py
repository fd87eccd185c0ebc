from typing import TYPE_CHECKING, Annotated

from typer import Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, Dataset, Descriptors, Where, grouped
from texpipe.cli.output import exit_if_failed, print_json
from texpipe.cli.progress import TerminalMonitor
from texpipe.cli.reading_options import ReadingOptions
from texpipe.text import counted, visible

if TYPE_CHECKING:
    from texpipe.pipeline.extract.run import Extraction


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
        parts = _parts(done) if options.unit != "images" else ""
        computed = counted(done.computed, "image", "images")
        counts = f"{computed} computed, {done.reused:,} reused, {done.failed:,} failed"
        print(visible(f"{done.dataset}: {counts}{parts}; store: {done.store}"))
    exit_if_failed(done.failures, "by `texpipe status --json`")


def _parts(done: Extraction) -> str:
    unit = done.snapshot.options.unit
    if not done.empty:
        said = [f"{done.regions:,} {unit}"]
    elif len(done.specs) == 1:
        said = [f"{done.regions - done.empty:,} {unit}", f"{done.empty:,} empty {unit} skipped"]
    else:
        said = [f"{done.regions:,} {unit}", f"{done.empty:,} empty for one descriptor or more"]
    if bare := done.without_objects:
        said.append(f"no object in {bare:,} of the images")
    return f" ({'; '.join(said)})"
