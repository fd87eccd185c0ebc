from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from texpipe.catalog.project import Project
from texpipe.cli.options import AsJson, Descriptors, Overwrite, StoredDataset, grouped
from texpipe.cli.output import print_json, tell
from texpipe.cli.progress import TerminalMonitor
from texpipe.errors import InputError
from texpipe.text import visible

EXCEL_ROWS, EXCEL_COLUMNS = 1 << 20, 1 << 14


@grouped
def export(
    out: Annotated[Path, Argument(metavar="OUT", help="A name that ends in .csv, .parquet or .zarr.")],
    project: Project,
    descriptors: Descriptors = None,
    dataset: StoredDataset = None,
    wide: Annotated[
        bool,
        Option("--wide", help="A named column for each feature, of any number of descriptors, as in CSV."),
    ] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write features as a spreadsheet, a Parquet file or a Zarr array."""
    from texpipe.pipeline.export import run as exporting
    from texpipe.pipeline.export.stored import open_store

    exporting.check_target(out, overwrite=overwrite)
    specs, kind = project.descriptors(descriptors), out.suffix.lower()
    wide = wide or kind == ".csv"
    if wide and kind == ".zarr":
        raise InputError("--wide makes a table; give OUT a name that ends in .csv or .parquet")
    if len(specs) > 1 and not wide:
        raise InputError("this export takes one descriptor; add --wide to put several side by side")
    store = open_store(project.store)
    if wide and not descriptors and not any(each.startswith(f"{specs[0]}:") for each in store.specs(dataset)):
        specs = tuple(store.specs(dataset)) or specs
        tell(f"Exporting all that the dataset has: {', '.join(each.partition(':')[0] for each in specs)}.")
    elif wide and not descriptors and len(held := store.specs(dataset)) > len(specs):
        names = ", ".join(each.partition(":")[0] for each in held)
        tell(f"Exporting only {', '.join(specs)}; the dataset has {names}. Choose several with -d.")
    chosen = list({(each := store.features(spec, dataset)).recipe["spec"]: each for spec in specs}.values())
    monitor, first, n_bins = TerminalMonitor(), chosen[0], sum(each.n_bins for each in chosen)
    rows = monitor.stage("export", lambda: exporting.export(chosen, out, monitor, wide=wide))
    if omitted := len(first) + first.omitted - rows:
        tell(f"{omitted:,} failed images or empty regions have no row; see `texpipe status`.")
    if kind == ".csv" and (rows >= EXCEL_ROWS or n_bins >= EXCEL_COLUMNS):
        tell(f"Excel shows only the first {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns.")
    if as_json:
        about = {"path": str(out.absolute()), "dataset": first.dataset}
        about["spec"] = " + ".join(each.recipe["spec"] for each in chosen)
        print_json(about | {"rows": rows, "n_bins": n_bins, "omitted": omitted})
    else:
        print(visible(f"{out}: {rows:,} rows of {n_bins:,} features"))
