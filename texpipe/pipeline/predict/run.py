"""`texpipe predict`: describe what the store lacks, score it on the workers, and write rows as they come."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from texpipe.cluster.connect import Cluster
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError, TransientError
from texpipe.evaluation.statistics import Floats
from texpipe.models.interface import BLOCK_ROWS, Scored, score_all
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.compute import Computed, fulfil
from texpipe.pipeline.extract.plan import Wish
from texpipe.pipeline.extract.record import extract_all
from texpipe.pipeline.failures import EMPTY, failed_only
from texpipe.pipeline.marks import Marks
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.outputs import check_table, table_writer
from texpipe.pipeline.predict.model import TrainedModel
from texpipe.pipeline.predict.tally import Tally
from texpipe.pipeline.regions import COLUMNS
from texpipe.pipeline.scan.joined import Chosen
from texpipe.pipeline.scan.run import Scan, open_and_scan
from texpipe.pipeline.tables import StoredTable
from texpipe.pipeline.targets import find_column, values_of
from texpipe.spool import regrouped
from texpipe.store.located import Located, locate
from texpipe.store.selection import Selection
from texpipe.store.snapshots import KEY_COLUMNS, PLACES, Parted, Snapshot

if TYPE_CHECKING:
    from distributed import Future

DECISION = ["predicted", "confidence", "novelty", "unknown", "nearest"]
_OTHER_COLUMNS = {"id", "label", *(name for schema in PLACES.values() for name in schema.names)}
_READ = ["id", "label", "path", "mask", "version", *KEY_COLUMNS]
_TASK_ROWS = 4 * BLOCK_ROWS  # the model travels with each task


def check_target(target: Path, *, overwrite: bool) -> None:
    check_table(target, lambda columns: set(columns) - _OTHER_COLUMNS == set(DECISION), overwrite=overwrite)


def run_prediction(
    model: TrainedModel, dataset: DatasetOptions, target: Path, store: str, cluster: Cluster, monitor: Monitor
) -> Tally:
    dispatcher = Dispatcher(cluster, monitor)
    scan = scanned_for(model, dataset, store, dispatcher)

    def describe() -> Computed:
        # Rows of a descriptor that was fitted elsewhere are no features of this dataset, so are not recorded.
        opened, done = scan.parted.store, Computed(Marks(0))
        if plain := [recipe for recipe in model.recipes if recipe.model is None]:
            done.failures |= extract_all(scan, plain, opened, dispatcher).failures
        if fitted := {recipe: _everything for recipe in model.recipes if recipe.model is not None}:
            done.failures |= fulfil(scan, fitted, opened, dispatcher).failures
        return done

    reasons = monitor.stage("describe images", describe).reasons()
    return predict_rows(model, scan, _everything, reasons, target, dispatcher)


def scanned_for(model: TrainedModel, dataset: DatasetOptions, store: str, dispatcher: Dispatcher) -> Scan:
    options = _as_trained(model, dataset, dispatcher.monitor.note)
    _, [scan] = dispatcher.monitor.stage(
        "read images", lambda: open_and_scan([options], store, dispatcher, model.recipes, redefine=False)
    )
    return scan


def predict_rows(
    model: TrainedModel, scan: Scan, wish: Wish, reasons: dict[int, str], target: Path, dispatcher: Dispatcher
) -> Tally:
    """Write a row for each wished region, in the dataset's order, but for those with `reasons` for none."""
    located = [locate(scan.parted, scan.bound(recipe).key) for recipe in model.recipes]
    failed = dict(sorted(failed_only(reasons).items()))
    empty = sum(reason == EMPTY for reason in reasons.values())
    ids = scan.parted.about(np.fromiter(failed, np.int64))["id"]
    failures = pa.table({"id": ids, "reason": pa.array(failed.values(), pa.string())})
    truth, values = _truth(model, scan, dispatcher.monitor.note)
    known = [(each.name, each.type) for each in PLACES[scan.parted.options.unit]]
    known += [("label", truth)] if truth else []
    types = [
        pa.string() if model.classes else pa.float64(),
        pa.float64(),
        pa.float64(),
        pa.bool_(),
        pa.string(),
    ]
    schema = pa.schema([("id", pa.string()), *zip(DECISION, types, strict=True), *known])

    def predict() -> Tally:
        tally = Tally(model, scan, failures, empty)
        blocks = regrouped(_described(scan.parted, located, wish, reasons, values), _TASK_ROWS)
        with table_writer(target, schema) as write:
            for regions, scored in _scored(model, located, blocks, dispatcher):
                verdicts = model.calibration.verdicts(scored)
                others = (regions[name] for name, _ in known)
                write(decided := pa.table([regions["id"], *model.named(verdicts), *others], schema=schema))
                tally.add(decided, regions, model.images_of(verdicts.nearest))
        return tally

    return dispatcher.monitor.stage("predict", predict)


def _everything(_span: slice, keys: pa.Array) -> Chosen:
    return np.ones(len(keys), bool)


def _described(
    snapshot: Parted, located: Sequence[Located], wish: Wish, reasons: dict[int, str], values: Floats | None
) -> Iterator[pa.Table]:
    """The regions to predict, with the `place N` of each one's row of recipe N."""
    for (start, piece), span in zip(snapshot.pieces(_READ), snapshot.keys.spans, strict=True):
        places = {f"place {number}": each.places[span] for number, each in enumerate(located)}
        wanted, found = wish(span, piece.keys), np.min([*places.values()], axis=0) >= 0
        if not reasons.keys() >= set((span.start + np.flatnonzero(wanted & ~found)).tolist()):
            raise TransientError("another run removed features from the store during this one; run again")
        columns = {
            name: piece.regions[name] for name in ("id", "label", *COLUMNS, *PLACES[piece.options.unit].names)
        } | places
        if values is not None:
            columns["label"] = pa.array(values[start + piece.layout[0]], from_pandas=True)
        yield pa.table(columns).filter(wanted & found)


def _scored(
    model: TrainedModel, located: Sequence[Located], blocks: Iterable[pa.Table], dispatcher: Dispatcher
) -> Iterator[tuple[pa.Table, Scored]]:
    """In order, although the workers finish in any."""
    histograms = tuple(recipe.descriptor.is_histogram for recipe in model.recipes)

    def start(job: tuple[int, pa.Table]) -> Future[Scored]:
        columns = (
            Selection(each.snapshot.store, each.segments, job[1][f"place {number}"].to_numpy())
            for number, each in enumerate(located)
        )
        table = StoredTable(tuple(columns), histograms).take(np.arange(len(job[1])))
        return dispatcher.submit(score_all, model.scorer, table)

    waiting, written, most = {}, 0, -(-len(located[0].snapshot.keys) // _TASK_ROWS)
    for (number, regions), scored in dispatcher.each("predicting", start, enumerate(blocks), most):
        waiting[number] = regions, scored
        while written in waiting:
            yield waiting.pop(written)
            written += 1


def _as_trained(model: TrainedModel, dataset: DatasetOptions, note: Callable[[str], None]) -> DatasetOptions:
    """The dataset, read as the training images were in all that it does not set itself."""
    recipe = model.recipes[0]
    trained = {name: getattr(recipe.decoding, name) for name in ("page", "band", "nodata")}
    trained |= {
        "patch": recipe.patch,
        "stride": recipe.stride if dataset.patch in (None, recipe.patch) else None,
    }
    if dataset.regions and recipe.patch:
        raise InputError("the model was trained on patches, so it cannot take --regions")
    for name, value in trained.items():
        if name != "stride" and getattr(dataset, name) not in (None, value):
            theirs = f"{name} {value:g}" if value is not None else f"no {name}"
            note(f"The model was trained with {theirs}, but this run has {name} {getattr(dataset, name):g}.")
    if "masks" in model.provenance["source"] and not dataset.masks:
        note("The model was trained on masked images; --masks gives these theirs.")
    return dataset.falling_back_on(trained)


def _truth(
    model: TrainedModel, scan: Scan, note: Callable[[str], None]
) -> tuple[pa.DataType | None, Floats | None]:
    """The type of the true labels, if there are any; and for a regression, each image's value."""
    if model.target is None:
        return pa.string() if scan.reading.unlabelled < scan.reading.images else None, None
    parted, columns = scan.parted, ["id", "label", "group", "attributes"]
    if all(find_column(piece, model.target) is None for _, piece in parted.pieces(columns)):
        return None, None
    # Whether a comma marks decimals or thousands depends on all of the column.
    images = pa.concat_tables(piece.images for _, piece in parted.pieces(columns))
    try:
        whole = Snapshot(parted.name, parted.options, images).uncut
        return pa.float64(), values_of(whole, model.target)
    except InputError as error:
        note(f"The predictions are not scored: {error}")
        return None, None
