"""Fitting a descriptor on the cluster, a class to a task. Models are stored and keyed like features."""

import hashlib
import io
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from texpipe.cluster.tasks import Crash
from texpipe.datasets.files import Files
from texpipe.descriptors.fitted import Fitted, Model
from texpipe.errors import InputError, TransientError
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.failures import Failure, failure
from texpipe.pipeline.regions import COLUMNS, load, regions_of
from texpipe.pipeline.scan.run import Scan
from texpipe.recipes.recipe import Recipe, key_of
from texpipe.recipes.road import samples_of
from texpipe.store.segments import Rows
from texpipe.store.store import Store

if TYPE_CHECKING:
    from distributed import Future

MODEL = "model.npz"
_HUGE_CLASS = 1_000_000  # of which each image gives only a small sample


def fit(
    descriptor: Fitted,
    scan: Scan,
    training: Rows,
    store: Store,
    dispatcher: Dispatcher,
    *,
    by_label: bool = True,
) -> Recipe:
    """The recipe of `descriptor` fitted on the `training` regions, which are all that it is shown."""
    snapshot = scan.snapshot
    if not len(training):
        raise InputError(f"{descriptor.name} learns from labelled images, and {snapshot.name} has none")
    key, classes = _arranged(descriptor, scan, by_label, training)
    regions, files = snapshot.regions.select(COLUMNS), Files(snapshot.options)
    if store.state.named("models", key) is None:
        # A model is keyed by the images that it saw. So those that fail are found first, and tried again by
        # every run, which then finds the model of the others.
        failed: dict[int, str] = {}
        for batch, reasons in dispatcher.in_batches(
            _try, lambda rows: (descriptor, files, regions.take(rows)), training
        ):
            failed |= (
                {int(batch[0]): reasons.reason}
                if isinstance(reasons, Crash)
                else {int(batch[i]): why for i, why in reasons.items()}
            )
        if len(failed) == len(training):
            row, reason = min(failed.items())
            raise InputError(
                f"{descriptor.name} can be fitted on no image; {snapshot.region_ids[row]}: {reason}"
            )
        key, classes = _arranged(descriptor, scan, by_label, np.setdiff1d(training, list(failed)))
    if store.state.named("models", key) is None:

        def start(number: int) -> Future[Model]:
            ranks = np.argsort(classes[number])  # read in the order of the files
            return dispatcher.submit(
                _fit_class, descriptor, files, regions.take(classes[number][ranks]), ranks, number
            )

        learned = dict(
            dispatcher.each(f"fitting {descriptor.name}", start, range(len(classes)), len(classes))
        )
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **descriptor.combine([learned[n] for n in sorted(learned)]))
        meta = {"spec": descriptor.spec, "training_regions": sum(map(len, classes))}
        store.log.commit([store.write("models", key, {MODEL: buffer.getvalue()}, meta)])
    return Recipe(descriptor.with_model(load_model(store, key)), model=key)


def load_model(store: Store, key: str) -> Model:
    bundle = store.state.named("models", key)
    if bundle is None:
        raise InputError(f"{store.location} no longer holds the fitted model; run texpipe extract")
    return dict(np.load(io.BytesIO(store.read(bundle, MODEL))))


def _arranged(descriptor: Fitted, scan: Scan, by_label: bool, training: Rows) -> tuple[str, list[Rows]]:
    """The model's key and each class's rows, by label and content so that renaming files changes neither."""
    snapshot = scan.snapshot
    labels = snapshot.regions["label"].take(training).to_pylist() if by_label else [""] * len(training)
    keys = snapshot.keys.take(training).to_pylist()
    members = sorted(zip(labels, keys, training.tolist(), strict=True))
    seen = hashlib.sha256(repr([member[:2] for member in members]).encode()).hexdigest()
    classes = [
        np.array([row for *_, row in group]) for _, group in groupby(members, key=lambda each: each[0])
    ]
    return key_of(scan.bound(Recipe(descriptor)).terms | {"training": seen}), classes


def _samples(
    descriptor: Fitted, files: Files, table: pa.Table, ranks: Rows, class_size: int
) -> Iterator[list[Model] | Failure]:
    images = load(files, regions_of(table), colour=descriptor.keeps_channels)
    for image, rank in zip(images, ranks.tolist(), strict=True):
        try:
            yield image if isinstance(image, Failure) else samples_of(descriptor, image, rank, class_size)
        except Exception as error:
            yield failure(error)


def _try(descriptor: Fitted, files: Files, table: pa.Table) -> dict[int, str]:
    samples = _samples(descriptor, files, table, np.arange(len(table)), _HUGE_CLASS)
    return {position: sample.reason for position, sample in enumerate(samples) if isinstance(sample, Failure)}


def _fit_class(descriptor: Fitted, files: Files, table: pa.Table, ranks: Rows, number: int) -> Model:
    ranked: list[list[Model]] = [[] for _ in ranks]
    for rank, sample in zip(ranks, _samples(descriptor, files, table, ranks, len(ranks)), strict=True):
        if isinstance(sample, Failure):
            raise TransientError(f"a training image failed during fitting: {sample.reason}; run again")
        ranked[rank] = sample
    return descriptor.fit_class(ranked, number)
