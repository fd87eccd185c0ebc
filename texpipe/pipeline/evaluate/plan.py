"""From an experiment's design to its trials: which features are tested against which, on which split."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.interface import Describer
from texpipe.evaluation.protocols import LARGE, TESTED, Drawn, Protocol, Random, default_protocol
from texpipe.evaluation.samples import Integers, Samples, Split, renumbered, shared
from texpipe.noise import Noise
from texpipe.pipeline.evaluate.design import Design
from texpipe.pipeline.tables import COPY_SEED, Fused, degraded
from texpipe.recipes.recipe import Recipe

MAX_REFITS = 5  # random splits beyond this share one model, fitted on images that none of them tests

Fit = Callable[[Fitted, Integers], Recipe]


@dataclass(frozen=True)
class Condition:
    """One row of the results."""

    descriptor: str
    classifier: str
    protocol: str
    problem: str | None
    noise: Noise | None
    fitting: str | None


@dataclass(frozen=True, eq=False)
class PlannedTrial:
    condition: Condition
    split: Split
    repeat: int
    tested: Fused
    trained: tuple[Fused, ...]  # the training images, then their degraded copies


def plan(design: Design, samples: Samples, fit: Fit, note: Callable[[str], None]) -> Iterator[PlannedTrial]:
    """Trials in the order of the results. Fitted descriptors are fitted on the way."""
    experiment = design.experiment
    protocols = design.protocols or {(chosen := default_protocol(samples)).spec: chosen}
    drawn = {spec: each.splits(samples) for spec, each in protocols.items()}
    for spec, splits in drawn.items():
        if remark := _cost(protocols[spec], splits, len(samples.labels), is_default=not design.protocols):
            note(remark)
    recipe_of = _fitting_once(fit)
    for typed, methods in design.describers.items():
        for classifier, spec in product(design.classifiers, drawn):
            fitting, models = _models(methods, protocols[spec], drawn[spec], samples, recipe_of)
            for noise in (None, *design.noises):
                repeats = range(experiment.noise_repeats if noise and noise.random else 1)
                for repeat, (split, clean) in product(repeats, models):
                    tested = degraded(clean, noise, experiment.seed + repeat)
                    copies = (degraded(clean, each, COPY_SEED) for each in design.augment)
                    trained = (tested if experiment.noise_on == "both" else clean, *copies)
                    condition = Condition(typed, classifier, spec, split.problem, noise, fitting)
                    yield PlannedTrial(condition, split, repeat, tested, trained)


def _cost(protocol: Protocol, splits: Sequence[Split], size: int, *, is_default: bool) -> str | None:
    if is_default and isinstance(protocol, Drawn) and protocol.test:
        sampled = sum(len(split.test) for split in splits)
        return (
            f"The dataset is large, so {protocol.spec} tests a sample of {sampled:,} "
            f"images; --protocol {protocol.name} tests all."
        )
    used = np.zeros((2, size), bool)
    for split in splits:
        used[0, split.test] = used[1, split.train] = True
    tested, trained = used.sum(axis=1).tolist()
    if tested * trained <= LARGE**2:
        return None
    bound = f"; add test={TESTED // len(splits) or 1} to test a sample" if isinstance(protocol, Drawn) else ""
    return (
        f"{protocol.spec} compares {tested:,} test images with {trained:,} training images, which is "
        f"{tested * trained / 1e9:,.1f} billion pairs for each descriptor and level of noise{bound}."
    )


def _fitting_once(fit: Fit) -> Callable[[Describer, Integers], Recipe]:
    fitted: dict[tuple[Describer, bytes], Recipe] = {}

    def recipe_of(method: Describer, training: Integers) -> Recipe:
        if not isinstance(method, Fitted):
            return Recipe(method)
        if (key := (method, training.tobytes())) not in fitted:
            fitted[key] = fit(method, training)
        return fitted[key]

    return recipe_of


def _models(
    methods: Sequence[Describer],
    drawn_by: Protocol,
    splits: Sequence[Split],
    samples: Samples,
    recipe_of: Callable[[Describer, Integers], Recipe],
) -> tuple[str | None, list[tuple[Split, Fused]]]:
    learns = any(isinstance(method, Fitted) for method in methods)
    if not (learns and isinstance(drawn_by, Random) and len(splits) > MAX_REFITS):
        models = [(split, tuple(recipe_of(method, split.train) for method in methods)) for split in splits]
        return "per split" if learns else None, models
    reserved, copies = _reserve(samples, splits[0].train), renumbered(drawn_by.inseparable(samples))
    recipes = tuple(recipe_of(method, reserved) for method in methods)
    return "reserved", [(replace(s, test=s.test[~shared(copies, reserved, s.test)]), recipes) for s in splits]


def _reserve(samples: Samples, training: Integers) -> Integers:
    """Up to a quarter of each class, spread evenly over its training rows."""
    sizes = np.bincount(samples.labels)
    chosen = []
    for label in np.unique(samples.labels[training]):
        rows = training[samples.labels[training] == label]
        count = min(len(rows), max(1, sizes[label] // 4))
        chosen.append(rows[np.arange(count) * len(rows) // count])
    return np.sort(np.concatenate(chosen))
