"""Fitting a descriptor on the cluster, a class to a task. Models are stored and keyed like features."""

import hashlib
import io
from itertools import groupby

import numpy as np
import pyarrow as pa

from texpipe.datasets.files import Files
from texpipe.descriptors.fitted import Fitted, Model
from texpipe.errors import InputError
from texpipe.pipeline import reading
from texpipe.pipeline.reading import Failure, failure, glimpse, regions_of
from texpipe.pipeline.recipes import Recipe, key_of
from texpipe.pipeline.workers import Workers
from texpipe.store.segments import Rows
from texpipe.store.snapshots import Snapshot
from texpipe.store.store import Store

MODEL = "model.npz"


def fit(descriptor: Fitted, snapshot: Snapshot, training: Rows, store: Store, workers: Workers) -> Recipe:
    """The recipe of `descriptor` fitted on the `training` regions, which are all that it is shown."""
    if not len(training):
        raise InputError(f"{descriptor.name} learns from labelled images, and {snapshot.name} has none")
    # Ordered by label and content, so that renaming files changes neither the model nor its key.
    labels, keys = (
        snapshot.regions["label"].take(training).to_pylist(),
        snapshot.keys.take(training).to_pylist(),
    )
    members = sorted(zip(labels, keys, training.tolist(), strict=True))
    key = _model_key(descriptor, snapshot, members)
    if store.state.named("models", key) is None:
        classes = [
            [row for _, _, row in group] for _, group in groupby(members, key=lambda member: member[0])
        ]
        regions, files = snapshot.regions.select(reading.COLUMNS), Files(snapshot.options)
        learned = dict(
            workers.each(
                f"fitting {descriptor.name}",
                lambda number: workers.submit(
                    _fit_class, descriptor, files, regions.take(classes[number]), number
                ),
                range(len(classes)),
                len(classes),
            )
        )
        failed = {
            classes[number][i]: why for number, (_, skipped) in learned.items() for i, why in skipped.items()
        }
        models = [model for _, (model, _) in sorted(learned.items()) if model is not None]
        if not models:
            row, reason = min(failed.items())
            raise InputError(
                f"{descriptor.name} could be fitted on no image; {snapshot.region_ids[row]}: {reason}"
            )
        if failed:  # the model is that of the images which it saw, so a later run that reads them all refits
            return fit(descriptor, snapshot, np.setdiff1d(training, list(failed)), store, workers)
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **descriptor.combine(models))
        meta = {"spec": descriptor.spec, "training_regions": len(training)}
        store.log.commit([store.write("models", key, {MODEL: buffer.getvalue()}, meta)])
    return Recipe(descriptor.with_model(load_model(store, key)), model=key)


def load_model(store: Store, key: str) -> Model:
    bundle = store.state.named("models", key)
    if bundle is None:
        raise InputError(f"{store.location} no longer holds the fitted model; run texpipe extract")
    return dict(np.load(io.BytesIO(store.read(bundle, MODEL))))


def _model_key(descriptor: Fitted, snapshot: Snapshot, members: list[tuple[str, bytes, int]]) -> str:
    seen = hashlib.sha256(repr([member[:2] for member in members]).encode()).hexdigest()
    return key_of(Recipe(descriptor).terms(snapshot.options) | {"training": seen})


def _fit_class(
    descriptor: Fitted, files: Files, table: pa.Table, number: int
) -> tuple[Model | None, dict[int, str]]:
    samples, skipped = [], {}
    for index, region in enumerate(regions_of(table)):
        view = glimpse(files, region, colour=descriptor.keeps_channels)
        if isinstance(view, Failure):
            skipped[index] = view.reason
            continue
        try:
            samples.append(descriptor.fit_image(view.pixels, view.mask, index, len(table)))
        except Exception as error:
            skipped[index] = failure(error).reason
    return (descriptor.fit_class(samples, number) if samples else None), skipped
