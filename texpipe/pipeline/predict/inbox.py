"""Predicting what is new in a dataset, exactly once for each image, whenever a run is killed.

A run stages its rows, then writes the ledger of their images, and last moves the rows into the folder. The
ledger is the commit: the next run publishes staged rows that have one, and discards those that do not. The
ledgers stay, so published files may be moved away.
"""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import locket
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from texpipe.cluster.connect import Cluster
from texpipe.datasets.options import DatasetOptions
from texpipe.errors import NoImages, TexpipeError
from texpipe.locations import check_writable
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.compute import compute
from texpipe.pipeline.failures import failed_only
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.outputs import replacing
from texpipe.pipeline.predict.model import TrainedModel
from texpipe.pipeline.predict.run import predict_rows, scanned_for
from texpipe.pipeline.predict.tally import Tally
from texpipe.pipeline.scan.joined import Chosen

STATE = ".texpipe-predicted"
_LEDGER = pa.schema({"id": pa.string(), "content": pa.binary(16)})
_SMALL_BYTES, _MOST_SMALL = 4 << 20, 64  # more small ledgers than this become one


@dataclass(frozen=True)
class Delivery:
    files: list[Path]  # this run's, after any that a killed run had committed
    tally: Tally | None  # None if the dataset has no image


def predict_new(
    model: TrainedModel,
    dataset: DatasetOptions,
    folder: Path,
    suffix: str,
    store: str,
    cluster: Cluster,
    monitor: Monitor,
) -> Delivery:
    """Add a file of predictions to `folder`. An image is new if its name or its content is."""
    check_writable(folder)
    staged, ledgers = folder / STATE / "staged", folder / STATE / "ledgers"
    for each in staged, ledgers:
        each.mkdir(parents=True, exist_ok=True)
    with _alone_in(folder):
        files = _publish(staged, ledgers, folder)
        _merge_small(ledgers)
        try:
            scan = scanned_for(model, dataset, store, dispatcher := Dispatcher(cluster, monitor))
        except NoImages:
            return Delivery(files, None)
        snapshot = scan.snapshot
        images, image_of = snapshot.images.select(_LEDGER.names).cast(_LEDGER), snapshot.layout[0]
        new = ~_in_ledgers(images, ledgers)
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:8]}"
        wanted = dict.fromkeys(model.recipes, new[image_of])
        reasons = monitor.stage(
            "describe images", lambda: compute(scan, wanted, scan.parted.store, dispatcher)
        ).reasons()
        new[image_of[list(failed_only(reasons))]] = False  # the next run tries all their patches again
        rows = new[image_of]
        tally = predict_rows(
            model, scan, lambda span, _: rows[span], reasons, staged / f"{name}{suffix}", dispatcher
        )
        if new.any():
            _write_ledger(ledgers / f"{name}.parquet", images.filter(new))
        return Delivery(files + _publish(staged, ledgers, folder), tally)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    lock = locket.lock_file(folder / STATE / "lock", timeout=0)
    try:
        lock.acquire()
    except locket.LockError:
        raise TexpipeError(f"another run is writing predictions to {folder}") from None
    try:
        yield
    finally:
        lock.release()


def _publish(staged: Path, ledgers: Path, folder: Path) -> list[Path]:
    published = []
    for path in sorted(staged.iterdir()):
        if path.is_dir():
            shutil.rmtree(path)
        elif (ledgers / f"{path.stem}.parquet").exists():
            published.append(path.rename(folder / path.name))
        else:
            path.unlink()
    return published


def _in_ledgers(images: pa.Table, ledgers: Path) -> Chosen:
    numbered, found = images.append_column("row", pa.arange(0, len(images))), np.zeros(len(images), bool)
    for path in ledgers.glob("*.parquet"):
        for batch in _read(path):
            own = batch.filter(pc.is_in(batch["id"], images["id"].combine_chunks()))
            found[numbered.join(own, _LEDGER.names, join_type="left semi")["row"].to_numpy()] = True
    return found


def _read(ledger: Path) -> Iterator[pa.Table]:
    try:
        with pq.ParquetFile(ledger, page_checksum_verification=True) as file:
            for batch in file.iter_batches(1 << 19):
                yield pa.table(batch)
    except (OSError, ValueError) as error:
        raise TexpipeError(
            f"{ledger} is damaged ({error}); restore it, or delete it to have its images predicted again"
        ) from None


def _write_ledger(path: Path, images: pa.Table) -> None:
    with replacing(path) as draft:
        pq.write_table(images, draft, compression="zstd", write_page_checksum=True)


def _merge_small(ledgers: Path) -> None:
    """If this is cut short, some images are in two ledgers, which does no harm."""
    small = [path for path in ledgers.glob("*.parquet") if path.stat().st_size < _SMALL_BYTES]
    if len(small) > _MOST_SMALL:
        merged = pa.concat_tables(table for path in small for table in _read(path))
        _write_ledger(ledgers / f"merged-{uuid.uuid4().hex}.parquet", merged)
        for path in small:
            path.unlink()
