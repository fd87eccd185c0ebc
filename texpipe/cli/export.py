from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, OneDescriptor, StoredDataset, grouped, one_descriptor
from texpipe.cli.output import print_json, tell
from texpipe.cli.progress import TerminalMonitor
from texpipe.text import visible


@grouped
def export(
    out: Annotated[Path, Argument(metavar="OUT", help="A name that ends in .parquet or .zarr.")],
    project: Project,
    descriptor: OneDescriptor = None,
    dataset: StoredDataset = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace OUT even if it is not an earlier export.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write one descriptor's features as a Parquet file or a Zarr array."""
    from texpipe.pipeline.export import run as exporting
    from texpipe.pipeline.export.stored import open_store

    exporting.check_target(out, overwrite=overwrite)
    spec = one_descriptor(project, descriptor)
    features = open_store(project.store).features(spec, dataset)
    monitor = TerminalMonitor()
    monitor.stage("export", lambda: exporting.export(features, out, monitor))
    if features.omitted:
        tell(f"{features.omitted:,} failed images or empty patches have no row; see `texpipe status`.")
    if as_json:
        counts = {"rows": len(features), "n_bins": features.n_bins, "omitted": features.omitted}
        print_json(
            {"path": str(out.absolute()), "dataset": features.dataset, "spec": features.recipe["spec"]}
            | counts
        )
    else:
        print(visible(f"{out}: {len(features):,} rows of {features.n_bins:,} features"))
