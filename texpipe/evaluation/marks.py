"""Marking an outcome: how good each prediction was, and which of them are independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from texpipe.errors import InputError
from texpipe.evaluation.samples import Integers, Samples, Split, Targets, renumbered, shared
from texpipe.evaluation.statistics import Evidence, Floats


@dataclass(frozen=True, eq=False)
class Trial:
    """One split under one draw of the noise. Failed images are already out of the split."""

    split: Split
    repeat: int
    predicted: Targets  # for each test row
    neighbours: Integers  # the nearest training row of each
    distances: Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    """One descriptor and classifier under one protocol, problem, kind of noise and level."""

    descriptor: str  # as typed
    spec: str  # canonical
    classifier: str  # as typed
    protocol: str
    problem: str | None
    noise: str | None
    level: float | None
    metric: str | None  # these two only for neighbours that vote
    k: int | None
    n_bins: int
    seconds_per_image: float | None
    fitting: str | None
    trials: tuple[Trial, ...]


@dataclass(frozen=True, eq=False)
class Marks:
    """The predictions of some trials, end to end."""

    trials: Sequence[Trial]
    sizes: Integers  # how many belong to each trial
    rows: Integers
    truth: Targets
    predicted: Targets

    @cached_property
    def splits(self) -> list[Split]:
        return list({trial.split.index: trial.split for trial in self.trials}.values())

    @cached_property
    def merits(self) -> Floats:
        """Of each prediction: 1 if it is right and 0 if not, or in a regression minus its absolute error."""
        is_number = self.truth.dtype.kind == "f"
        return np.asarray(
            -abs(self.predicted - self.truth) if is_number else self.truth == self.predicted, float
        )

    def by_trial(self, values: Floats) -> Floats:
        """The mean in each trial of a value for each prediction."""
        means: Floats = np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes, dtype=float) / self.sizes
        return means


class Marker:
    """Marks outcomes against one set of samples."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._twins = renumbered(samples.twins)
        self._specimens = self._twins
        if samples.groups is not None:
            specimens = samples.groups.astype(np.int64) * len(samples.classes) + samples.labels
            self._specimens = renumbered(np.where(samples.groups < 0, -1 - self._twins, specimens))

    def mark(self, outcome: Outcome) -> Marks:
        trials = [trial for trial in outcome.trials if len(trial.split.train) and len(trial.split.test)]
        if not trials:
            raise InputError(
                f"{outcome.descriptor}: {outcome.protocol} has no training image or no test image left "
                "that could be read and described"
            )
        rows = np.concatenate([trial.split.test for trial in trials], dtype=np.int32)
        predicted = np.concatenate([trial.predicted for trial in trials])
        sizes = np.array([len(trial.split.test) for trial in trials])
        return Marks(trials, sizes, rows, self.samples.targets[rows], predicted)

    def leaks(self, marks: Marks) -> NDArray[np.bool_]:
        """Which predictions were made with a twin of the test image in training."""
        return np.concatenate([shared(self._twins, t.split.train, t.split.test) for t in marks.trials])

    def clusters(self, marks: Marks) -> Integers:
        """What was sampled independently: a class's groups if they are held out whole, else scenes."""
        held_out = not any(shared(self._specimens, split.train, split.test).any() for split in marks.splits)
        return self._specimens if held_out else self._twins

    def evidence(self, marks: Marks, clusters: Integers) -> Evidence:
        weights = np.repeat(1 / (len(marks.sizes) * marks.sizes), marks.sizes)
        cluster = clusters[marks.rows]
        # Draws of the noise on one split are not further splits.
        _, split = np.unique([trial.split.index for trial in marks.trials], return_inverse=True)
        return Evidence(
            weights=np.bincount(cluster, weights).astype(np.float64),
            hits=np.bincount(cluster, weights * marks.merits).astype(np.float64),
            n_images=int(np.count_nonzero(np.bincount(self._twins[marks.rows]))),
            by_split=np.bincount(split, marks.by_trial(marks.merits)) / np.bincount(split),
            overlap=float(marks.sizes.sum() / sum(len(trial.split.train) for trial in marks.trials)),
        )


def in_common(family: Sequence[Marks]) -> Sequence[Marks]:
    """Each outcome cut down to the predictions that all of them made; empty if there are none."""
    names = [[(trial.split.index, trial.repeat) for trial in marks.trials] for marks in family]
    if all(
        n == names[0] and np.array_equal(m.rows, family[0].rows) for n, m in zip(names, family, strict=True)
    ):
        return family
    numbers = {name: number for number, name in enumerate(sorted(set().union(*names)))}
    keys = [
        np.repeat([numbers[name] << 32 for name in own], marks.sizes) + marks.rows
        for own, marks in zip(names, family, strict=True)
    ]
    common = reduce(lambda a, b: a[np.isin(a, b, assume_unique=True)], keys)
    if not len(common):
        return []
    cut = []
    for marks, own in zip(family, keys, strict=True):
        kept = np.isin(own, common, assume_unique=True)
        sizes = np.add.reduceat(kept, np.cumsum(marks.sizes) - marks.sizes, dtype=np.int64)
        trials = [trial for trial, size in zip(marks.trials, sizes, strict=True) if size]
        cut.append(
            Marks(trials, sizes[sizes > 0], marks.rows[kept], marks.truth[kept], marks.predicted[kept])
        )
    return cut
