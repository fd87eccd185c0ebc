"""`texpipe train`: describe the labelled images, learn from them, and calibrate on those held out."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from texpipe.catalog.experiment import Experiment
from texpipe.cluster.connect import Cluster
from texpipe.descriptors.fitted import Fitted
from texpipe.errors import InputError
from texpipe.evaluation.findings import lost_classes
from texpipe.evaluation.samples import Integers, Samples
from texpipe.models.calibration import UNKNOWN_SHARE, calibrate, check_unknown_share
from texpipe.models.examples import Examples
from texpipe.models.ridge import KernelRidge
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.evaluate.design import Design, design_of, for_descriptors
from texpipe.pipeline.evaluate.preparing import fit_on, prepare
from texpipe.pipeline.evaluate.provenance import provenance
from texpipe.pipeline.evaluate.samples import Labelled
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.extract.run import unfitted
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.predict.estimate import caveats, estimate
from texpipe.pipeline.predict.model import TrainedModel
from texpipe.pipeline.predict.training_images import training_images
from texpipe.pipeline.tables import COPY_SEED, Fused, OnWorkers, StoredTable, degraded
from texpipe.recipes.recipe import Recipe

DEFAULT_CLASSIFIER = KernelRidge.name


@dataclass(frozen=True)
class Training:
    model: TrainedModel
    failures: pa.Table


def run_training(
    experiment: Experiment,
    cluster: Cluster,
    monitor: Monitor,
    *,
    command: str,
    unknown_share: float = UNKNOWN_SHARE,
    pictures: bool = True,
) -> Training:
    """Train on the experiment's dataset, with all its descriptors together and its one classifier."""
    check_unknown_share(unknown_share)
    if experiment.dataset.regions:
        raise InputError("train cannot learn from label images; give it whole images, --masks or --patch")
    design = design_of(replace(experiment, classifiers=experiment.classifiers or (DEFAULT_CLASSIFIER,)))
    describers = list(dict.fromkeys(design.descriptors.values()))
    [method] = (for_descriptors(each, describers) for each in design.classifiers.values())
    dispatcher = Dispatcher(cluster, monitor)
    extractor, data = prepare(
        [experiment.dataset],
        unfitted(describers),
        experiment.store,
        dispatcher,
        target=experiment.target,
        noisy=bool(design.augment),
        depth=experiment.noise_depth,
    )
    listed = _listed(data.samples, monitor)
    _check_learnable(data.samples.take(listed), extractor)
    recipes = tuple(
        fit_on(extractor, data, each, listed) if isinstance(each, Fitted) else Recipe(each)
        for each in describers
    )
    data, table = _described(design, recipes, extractor, _some(data, listed))
    _check_learnable(data.samples, extractor)
    samples, n_samples = data.samples, len(data.rows)
    rows = table.with_copies(np.arange(n_samples), n_samples)
    examples = Examples.of(samples).take(rows % n_samples)
    learned = monitor.stage(
        "train", lambda: method.learn(table.take(rows), examples, OnWorkers(dispatcher, "training"))
    )
    kept = rows[learned.scorer.rows] % n_samples
    figures = estimate(learned.held_out, examples, samples)
    [scan] = extractor.joined.scans
    about = provenance(design, [scan], extractor.store, data, command)
    about["findings"] += caveats(figures, describers)
    model = TrainedModel(
        classes=samples.classes if samples.values is None else (),
        target=experiment.target,
        estimate=figures,
        # Which values of a mask count is a matter of each dataset's own masks.
        recipes=tuple(
            replace(r, decoding=replace(r.decoding, mask_values=None)) for r in map(scan.bound, recipes)
        ),
        classifier=method,
        scorer=learned.scorer,
        calibration=calibrate(learned.held_out, examples, unknown_share),
        training=monitor.stage("keep pictures", partial(training_images, extractor, data, kept, pictures)),
        provenance=about | {"chosen": learned.chosen, "unknown_share": unknown_share},
    )
    return Training(model, extractor.failures)


def _listed(samples: Samples, monitor: Monitor) -> Integers:
    """Images that a dataset sets aside for testing stay unseen, so that they can still test the model."""
    everything = np.arange(len(samples.labels))
    if not samples.lists:
        return everything
    listed = np.unique(np.concatenate([each.train for each in samples.lists]))
    if len(listed) < len(everything):
        monitor.note(
            f"Training on the {len(listed):,} images that the dataset's split gives for it; "
            f"--split-from none adds the other {len(everything) - len(listed):,}."
        )
    return listed


def _some(data: Labelled, chosen: Integers) -> Labelled:
    """Some samples, with only the classes that they have."""
    samples = data.samples.take(chosen)
    present, labels = np.unique(samples.labels, return_inverse=True)
    classes = tuple(samples.classes[label] for label in present)
    return replace(data, rows=data.rows[chosen], samples=replace(samples, labels=labels, classes=classes))


def _described(
    design: Design, recipes: Fused, extractor: Extractor, data: Labelled
) -> tuple[Labelled, StoredTable]:
    """The samples that every descriptor can describe, and their rows followed by those of their copies."""
    versions = [recipes, *(degraded(recipes, noise, COPY_SEED) for noise in design.augment)]
    wanted = np.isin(np.arange(len(extractor.joined)), data.rows)
    if lacking := {recipe: wanted for each in versions for recipe in each if recipe.noise or recipe.model}:
        name = "describe noisy images" if design.augment else "describe images"
        extractor.dispatcher.monitor.stage(name, lambda: extractor.compute(lacking))
    table = StoredTable.of(extractor, versions, data.rows)
    if (found := table.found[: len(data.rows)]).all():
        return data, table
    fewer = _some(data, np.flatnonzero(found))
    lost = lost_classes(data.samples.classes, fewer.samples.classes)
    return replace(fewer, findings=[*data.findings, *lost]), StoredTable.of(extractor, versions, fewer.rows)


def _check_learnable(samples: Samples, extractor: Extractor) -> None:
    targets = np.unique(samples.targets)
    if len(targets) < 2:
        what = "classes" if samples.values is None else "values"
        only = "none"
        if len(targets):
            only = f"only {samples.classes[targets[0]] if samples.values is None else float(targets[0])!r}"
        raise InputError(
            f"training needs at least two {what}, and the dataset has {only}{extractor.failures_in_brief()}"
        )
