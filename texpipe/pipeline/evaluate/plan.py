"""From an experiment's specs to its trials: which features are tested against which, on which split."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from texpipe import noise as noises
from texpipe.catalog.experiment import Experiment
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.interface import Describer
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError, unknown
from texpipe.evaluation.neighbours import check_metric
from texpipe.evaluation.protocols import Fixed, Protocol, Random, default_protocol, protocol
from texpipe.evaluation.samples import Integers, Samples, Split, shared
from texpipe.noise import Noise
from texpipe.noise.scale import MAX_DEPTH
from texpipe.recipes.recipe import Recipe

MAX_K = 1000
MAX_NOISE_REPEATS = 1000
MAX_REFITS = 5  # random splits beyond this share one model, fitted on images that none of them tests

Fit = Callable[[Fitted, Integers], Recipe]


@dataclass(frozen=True)
class Design:
    """An experiment with its specs parsed, so that a mistake in any of them shows before work begins."""

    experiment: Experiment
    descriptors: dict[str, Describer]  # by the spec as typed
    protocols: dict[str, Protocol]
    noises: tuple[Noise, ...]


@dataclass(frozen=True)
class Condition:
    """One row of the results."""

    descriptor: str
    protocol: str
    problem: str | None
    noise: Noise | None
    fitting: str | None


@dataclass(frozen=True, eq=False)
class PlannedTrial:
    condition: Condition
    split: Split
    repeat: int
    tested: Recipe
    trained: Recipe


def design_of(experiment: Experiment) -> Design:
    limits = {"k": (experiment.k, MAX_K), "noise repeats": (experiment.noise_repeats, MAX_NOISE_REPEATS)}
    for name, (value, most) in limits.items():
        if not 1 <= value <= most:
            raise InputError(f"{name} is {value}: expected 1 to {most}")
    if experiment.seed < 0:
        raise InputError(f"seed is {experiment.seed}: expected a whole number from 0 up")
    if experiment.noise_depth is not None and not 1 <= experiment.noise_depth <= MAX_DEPTH:
        raise InputError(f"noise depth is {experiment.noise_depth}: expected 1 to {MAX_DEPTH} bits, as in 12")
    if experiment.noise_on not in ("test", "both"):
        raise unknown("noise_on", experiment.noise_on, ["test", "both"])
    if not experiment.descriptors:
        raise InputError("no descriptor was given")
    if experiment.metric is not None:
        check_metric(experiment.metric)
    protocols = {spec: protocol(spec) for spec in experiment.protocols}
    if experiment.test_dataset and not all(isinstance(each, Fixed) for each in protocols.values()):
        raise InputError("a test dataset is itself the split; leave the protocol out")
    levels = dict.fromkeys(level for spec in experiment.noise for level in noises.parse(spec))
    return Design(
        experiment, {spec: descriptor(spec) for spec in experiment.descriptors}, protocols, tuple(levels)
    )


def plan(design: Design, samples: Samples, fit: Fit) -> Iterator[PlannedTrial]:
    """Trials in the order of the results. Fitted descriptors are fitted on the way."""
    experiment = design.experiment
    protocols = design.protocols or {(chosen := default_protocol(samples)).spec: chosen}
    drawn = {spec: each.splits(samples) for spec, each in protocols.items()}
    for typed, method in design.descriptors.items():
        for spec, splits in drawn.items():
            fitting, models = _models(method, protocols[spec], splits, samples, fit)
            for noise in (None, *design.noises):
                random = noise is not None and noise.random
                for repeat in range(experiment.noise_repeats if random else 1):
                    for split, clean in models:
                        tested = replace(clean, noise=noise, seed=experiment.seed + repeat if random else 0)
                        trained = tested if experiment.noise_on == "both" else clean
                        yield PlannedTrial(
                            Condition(typed, spec, split.problem, noise, fitting),
                            split,
                            repeat,
                            tested,
                            trained,
                        )


def _models(
    method: Describer, drawn_by: Protocol, splits: Sequence[Split], samples: Samples, fit: Fit
) -> tuple[str | None, list[tuple[Split, Recipe]]]:
    if not isinstance(method, Fitted):
        return None, [(split, Recipe(method)) for split in splits]
    if not isinstance(drawn_by, Random) or len(splits) <= MAX_REFITS:
        return "per split", [(split, fit(method, split.train)) for split in splits]
    reserved = _reserve(samples, splits[0].train)
    recipe = fit(method, reserved)
    return "reserved", [
        (replace(s, test=s.test[~shared(samples.sources, reserved, s.test)]), recipe) for s in splits
    ]


def _reserve(samples: Samples, training: Integers) -> Integers:
    """Up to a quarter of each class, spread evenly over its training rows."""
    sizes = np.bincount(samples.labels)
    chosen = []
    for label in np.unique(samples.labels[training]):
        rows = training[samples.labels[training] == label]
        count = min(len(rows), max(1, sizes[label] // 4))
        chosen.append(rows[np.arange(count) * len(rows) // count])
    return np.sort(np.concatenate(chosen))
