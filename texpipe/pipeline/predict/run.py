"""`texpipe predict`: describe what the store lacks, score it on the workers, and write rows as they come."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from texpipe.cluster.connect import Cluster
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError, TransientError
from texpipe.models.interface import BLOCK_ROWS, Scored, pieces, score_all
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.failures import failed_only
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.outputs import TABLES, check_output, columns_in, table_writer
from texpipe.pipeline.predict.model import TrainedModel
from texpipe.pipeline.predict.tally import Tally
from texpipe.pipeline.scan.joined import Chosen, JoinedScans
from texpipe.pipeline.scan.run import Scan, open_and_scan
from texpipe.pipeline.tables import OnWorkers, StoredTable
from texpipe.pipeline.targets import find_column, values_of
from texpipe.store.segments import Rows

DECISION = ["predicted", "confidence", "novelty", "unknown", "nearest"]
_OTHER_COLUMNS = {"id", "top", "left", "label"}
_TASK_ROWS = 4 * BLOCK_ROWS  # the model travels with each task


def check_target(target: Path, *, overwrite: bool) -> None:
    if target.suffix.lower() not in TABLES:
        raise InputError(f"{target}: expected a name that ends in .csv or .parquet")
    check_output(target, _holds_predictions, overwrite=overwrite)


def run_prediction(
    model: TrainedModel, dataset: DatasetOptions, target: Path, store: str, cluster: Cluster, monitor: Monitor
) -> Tally:
    extractor = scanned_for(model, dataset, store, Dispatcher(cluster, monitor))
    # Rows of a descriptor that was fitted elsewhere are no features of this dataset, so are not recorded.
    plain = [recipe for recipe in model.recipes if recipe.model is None]
    usable = monitor.stage("describe images", lambda: extractor.extract(plain))
    return predict_rows(model, extractor, usable, target)


def scanned_for(
    model: TrainedModel, dataset: DatasetOptions, store: str, dispatcher: Dispatcher
) -> Extractor:
    options = _as_trained(model, dataset, dispatcher.monitor.note)
    opened, scans = dispatcher.monitor.stage(
        "read images", lambda: open_and_scan([options], store, dispatcher, model.recipes, redefine=False)
    )
    return Extractor(JoinedScans(scans), opened, dispatcher)


def predict_rows(
    model: TrainedModel, extractor: Extractor, wanted: Chosen, target: Path, *, whole_images: bool = False
) -> Tally:
    """Write a row for each wanted region that can be described, in the dataset's order.

    With `whole_images`, an image has no rows if any of its patches failed.
    """
    [scan], monitor = extractor.joined.scans, extractor.dispatcher.monitor
    everything = np.arange(len(wanted))
    table = StoredTable.of(extractor, [model.recipes], everything)
    if (lacking := wanted & ~table.found).any():
        monitor.stage("describe images", lambda: extractor.compute(dict.fromkeys(model.recipes, lacking)))
        table = StoredTable.of(extractor, [model.recipes], everything)
    if not extractor.reasons.keys() >= set(np.flatnonzero(wanted & ~table.found).tolist()):
        raise TransientError("another run removed features from the store during this one; run again")
    if whole_images:
        image_of = scan.snapshot.layout[0]
        wanted = wanted & ~np.isin(image_of, image_of[list(failed_only(extractor.reasons))])
    regions = _known_columns(model, scan, monitor.note)
    types = [
        pa.string() if model.classes else pa.float64(),
        pa.float64(),
        pa.float64(),
        pa.bool_(),
        pa.string(),
    ]
    schema = pa.schema([regions.schema[0], *zip(DECISION, types, strict=True), *list(regions.schema)[1:]])

    def predict() -> Tally:
        tally = Tally(model, scan, extractor.failures)
        with table_writer(target, schema) as write:
            for rows, scored in _scored(model, table, np.flatnonzero(wanted & table.found), extractor):
                verdicts = model.calibration.verdicts(scored)
                first, *others = regions.take(rows).columns
                write(decided := pa.table([first, *model.named(verdicts), *others], schema=schema))
                tally.add(decided, scan.snapshot.regions.take(rows), model.images_of(verdicts.nearest))
        return tally

    return monitor.stage("predict", predict)


def _scored(
    model: TrainedModel, table: StoredTable, rows: Rows, extractor: Extractor
) -> Iterator[tuple[Rows, Scored]]:
    """In order, although the workers finish in any."""
    blocks, waiting, written = pieces(rows, _TASK_ROWS), {}, 0
    spread = OnWorkers(extractor.dispatcher, "predicting")
    for number, scored in spread(score_all, [(model.scorer, table.take(block)) for block in blocks]):
        waiting[number] = scored
        while written in waiting:
            yield blocks[written].astype(np.int64), waiting.pop(written)
            written += 1


def _as_trained(model: TrainedModel, dataset: DatasetOptions, note: Callable[[str], None]) -> DatasetOptions:
    """The dataset, read as the training images were in all that it does not set itself."""
    recipe = model.recipes[0]
    trained = {name: getattr(recipe.decoding, name) for name in ("page", "band", "nodata")}
    trained |= {
        "patch": recipe.patch,
        "stride": recipe.stride if dataset.patch in (None, recipe.patch) else None,
    }
    for name, value in trained.items():
        if name != "stride" and getattr(dataset, name) not in (None, value):
            theirs = f"{name} {value:g}" if value is not None else f"no {name}"
            note(f"The model was trained with {theirs}, but this run has {name} {getattr(dataset, name):g}.")
    if "masks" in model.provenance["source"] and not dataset.masks:
        note("The model was trained on masked images; --masks gives these theirs.")
    return replace(
        dataset, **{name: value for name, value in trained.items() if getattr(dataset, name) is None}
    )


def _known_columns(model: TrainedModel, scan: Scan, note: Callable[[str], None]) -> pa.Table:
    """For each region its image's id, a patch's corner, and the true label or value if there are any."""
    snapshot = scan.snapshot
    columns = snapshot.regions.select(["id", *(["top", "left"] if snapshot.options.patch else [])])
    if model.target is None:
        labels = snapshot.regions["label"]
        return columns.append_column("label", labels) if labels.null_count < len(labels) else columns
    if find_column(snapshot, model.target) is None:
        return columns
    try:
        values = values_of(snapshot, model.target)
    except InputError as error:
        note(f"The predictions are not scored: {error}")
        return columns
    return columns.append_column("label", pa.array(values, from_pandas=True))


def _holds_predictions(path: Path) -> bool:
    return set(columns_in(path)) - _OTHER_COLUMNS == set(DECISION)
