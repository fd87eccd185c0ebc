"""The verbs, for Python."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from texpipe.catalog.experiment import DEFAULT_STORE, Experiment
from texpipe.cluster.connect import open_cluster
from texpipe.cluster.options import ClusterOptions
from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.registry import DEFAULT
from texpipe.drafts import draft_folder
from texpipe.models.calibration import UNKNOWN_SHARE
from texpipe.pipeline.audit.run import run_audit
from texpipe.pipeline.evaluate.provenance import command_for
from texpipe.pipeline.evaluate.run import run_experiment
from texpipe.pipeline.evaluate.saving import save
from texpipe.pipeline.extract.run import run_extraction
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.predict.model import TrainedModel, load_model
from texpipe.pipeline.predict.run import run_prediction
from texpipe.pipeline.predict.train import DEFAULT_CLASSIFIER, run_training

if TYPE_CHECKING:
    from distributed import Client

Location = str | os.PathLike[str]
Specs = str | list[str] | tuple[str, ...]


def extract(
    dataset: Location | DatasetOptions,
    descriptors: Specs = DEFAULT,
    *,
    store: Location = DEFAULT_STORE,
    prune: bool = False,
    client: Client | None = None,
    workers: int | None = None,
) -> pa.Table:
    """Bring `store` up to date with a dataset, on `client` or on a local cluster of `workers`.

    Returns a row for each image: `id`, `label`, `status` (computed, reused or failed) and `reason`.
    Read the features with `open_store`. Only with `prune` can a stored dataset lose most of its images.
    """
    with open_cluster(ClusterOptions(workers=workers), client) as cluster:
        return run_extraction(
            _dataset(dataset), _specs(descriptors), os.fspath(store), cluster, Monitor(), prune=prune
        ).images


def audit(
    dataset: Location | DatasetOptions,
    descriptor: str = DEFAULT,
    *,
    store: Location = DEFAULT_STORE,
    report: Location | None = None,
    client: Client | None = None,
    workers: int | None = None,
) -> dict[str, Any]:
    """Returns what `texpipe audit --json` prints, with `twins` and `findings`. `report` gets the page."""
    with open_cluster(ClusterOptions(workers=workers), client) as cluster:
        found = run_audit(_dataset(dataset), descriptor, os.fspath(store), cluster, Monitor())
    if report is None:
        return found.as_json() | {"report": None}
    from texpipe.report.audit_page import write_audit

    return found.as_json() | {"report": str(write_audit(found, Path(report)).absolute())}


def evaluate(
    dataset: Location | DatasetOptions,
    descriptors: Specs = DEFAULT,
    *,
    protocol: Specs = (),
    test_dataset: Location | DatasetOptions | None = None,
    noise: Specs = (),
    noise_on: Literal["test", "both"] = "test",
    noise_repeats: int = 1,
    noise_depth: int | None = None,
    seed: int = 0,
    classifier: Specs = (),
    fuse: bool = False,
    augment: Specs = (),
    target: str | None = None,
    k: int = 1,
    metric: str | None = None,
    store: Location = DEFAULT_STORE,
    report: Location | None = None,
    client: Client | None = None,
    workers: int | None = None,
) -> pa.Table:
    """Returns a row of figures for each descriptor, classifier, protocol, problem and noise level.

    With `report`, that folder gets the page and every table. Images that fail are left out, with a warning.
    """
    experiment = Experiment(
        dataset=_dataset(dataset),
        descriptors=_specs(descriptors),
        protocols=_specs(protocol),
        test_dataset=None if test_dataset is None else _dataset(test_dataset),
        noise=_specs(noise),
        noise_on=noise_on,
        noise_repeats=noise_repeats,
        noise_depth=noise_depth,
        seed=seed,
        classifiers=_specs(classifier),
        fuse=fuse,
        augment=_specs(augment),
        target=target,
        k=k,
        metric=metric,
        store=os.fspath(store),
    )
    with open_cluster(ClusterOptions(workers=workers), client) as cluster:
        evaluation = run_experiment(experiment, cluster, Monitor(), command=command_for(experiment))
    if report is not None:
        save(evaluation, Path(report), Monitor(), report=True)
    _warn_of(evaluation.results.failures)
    return evaluation.results.summary


def train(
    dataset: Location | DatasetOptions,
    descriptors: Specs = DEFAULT,
    *,
    classifier: str = DEFAULT_CLASSIFIER,
    augment: Specs = (),
    noise_depth: int | None = None,
    target: str | None = None,
    unknown_share: float = UNKNOWN_SHARE,
    pictures: bool = True,
    store: Location = DEFAULT_STORE,
    client: Client | None = None,
    workers: int | None = None,
) -> TrainedModel:
    """A model of the dataset's labels, or of the numbers in its column `target`.

    Several descriptors are fused. About `unknown_share` of ordinary new images will be called unknown. With
    `pictures`, it keeps thumbnails of its training images. Images that fail are left out, with a warning.
    """
    experiment = Experiment(
        dataset=_dataset(dataset),
        descriptors=_specs(descriptors),
        classifiers=(classifier,),
        augment=_specs(augment),
        noise_depth=noise_depth,
        target=target,
        store=os.fspath(store),
    )
    command = f"{command_for(experiment, 'train')} --unknown-share {unknown_share} -o MODEL"
    with open_cluster(ClusterOptions(workers=workers), client) as cluster:
        done = run_training(
            experiment, cluster, Monitor(), command=command, unknown_share=unknown_share, pictures=pictures
        )
    _warn_of(done.failures)
    return done.model


def predict(
    model: TrainedModel | Location,
    dataset: Location | DatasetOptions,
    *,
    store: Location = DEFAULT_STORE,
    client: Client | None = None,
    workers: int | None = None,
) -> pa.Table:
    """The rows that `texpipe predict` writes. Images that fail are left out, with a warning."""
    trained = model if isinstance(model, TrainedModel) else load_model(model)
    with (
        draft_folder("texpipe-predict-") as scratch,
        open_cluster(ClusterOptions(workers=workers), client) as cluster,
    ):
        target = scratch / "predictions.parquet"
        tally = run_prediction(trained, _dataset(dataset), target, os.fspath(store), cluster, Monitor())
        _warn_of(tally.failures)
        return pq.read_table(target)


def _warn_of(failures: pa.Table) -> None:
    if failures:
        first = f"{failures['id'][0]}: {failures['reason'][0]}"
        warnings.warn(f"{len(failures):,} images failed and were left out, such as {first}", stacklevel=3)


def _dataset(dataset: Location | DatasetOptions) -> DatasetOptions:
    return dataset if isinstance(dataset, DatasetOptions) else DatasetOptions(location=os.fspath(dataset))


def _specs(specs: Specs) -> tuple[str, ...]:
    return tuple(specs) if isinstance(specs, list | tuple) else (specs,)
