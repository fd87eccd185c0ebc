"""Marking an outcome: which test images were classified correctly, and which of them are independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from texpipe.errors import InputError
from texpipe.evaluation.samples import Integers, Samples, Split, renumbered, shared
from texpipe.evaluation.statistics import Evidence, Floats, vote


@dataclass(frozen=True, eq=False)
class Trial:
    """One split under one draw of the noise. Failed images are already out of the split."""

    split: Split
    repeat: int
    neighbours: Integers  # (n_test, k) rows, nearest first; -1 where the training set ran out
    distances: Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    """One descriptor under one protocol, problem, kind of noise and level."""

    descriptor: str  # as typed
    spec: str  # canonical
    protocol: str
    problem: str | None
    noise: str | None
    level: float | None
    metric: str
    k: int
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
    labels: Integers
    predicted: Integers

    @cached_property
    def splits(self) -> list[Split]:
        return list({trial.split.index: trial.split for trial in self.trials}.values())

    @cached_property
    def accuracies(self) -> Floats:
        """Of each trial, from 0 to 1."""
        starts = np.cumsum(self.sizes) - self.sizes
        accuracies: Floats = (
            np.add.reduceat(self.labels == self.predicted, starts, dtype=np.int64) / self.sizes
        )
        return accuracies


class Marker:
    """Marks outcomes against one set of samples."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._labels = np.append(samples.labels, -1).astype(np.int32)  # so that row -1 has label -1
        self._sources = renumbered(samples.sources)
        self._specimens = self._sources
        if samples.groups is not None:
            specimens = samples.groups.astype(np.int64) * len(samples.classes) + samples.labels
            self._specimens = renumbered(np.where(samples.groups < 0, -1 - self._sources, specimens))

    def mark(self, outcome: Outcome) -> Marks:
        trials = [trial for trial in outcome.trials if len(trial.split.train) and len(trial.split.test)]
        if not trials:
            raise InputError(
                f"{outcome.descriptor}: {outcome.protocol} has no training image or no test image left "
                "that could be read and described"
            )
        rows = np.concatenate([trial.split.test for trial in trials], dtype=np.int32)
        predicted = np.concatenate([vote(self._labels[trial.neighbours]) for trial in trials])
        return Marks(
            trials, np.array([len(t.split.test) for t in trials]), rows, self._labels[rows], predicted
        )

    def duplicates(self, marks: Marks) -> int:
        """How many test rows have, in some split, a training row from the same source."""
        found = [split.test[shared(self._sources, split.train, split.test)] for split in marks.splits]
        return int(np.count_nonzero(np.bincount(np.concatenate(found))))

    def clusters(self, marks: Marks) -> Integers:
        """What was sampled independently: a class's groups if they are held out whole, else images."""
        held_out = not any(shared(self._specimens, split.train, split.test).any() for split in marks.splits)
        return self._specimens if held_out else self._sources

    def evidence(self, marks: Marks, clusters: Integers) -> Evidence:
        weights = np.repeat(1 / (len(marks.sizes) * marks.sizes), marks.sizes)
        cluster = clusters[marks.rows]
        # Draws of the noise on one split are not further splits.
        _, split = np.unique([trial.split.index for trial in marks.trials], return_inverse=True)
        return Evidence(
            weights=np.bincount(cluster, weights).astype(np.float64),
            hits=np.bincount(cluster, weights * (marks.labels == marks.predicted)).astype(np.float64),
            n_images=int(np.count_nonzero(np.bincount(self._sources[marks.rows]))),
            by_split=np.bincount(split, marks.accuracies) / np.bincount(split),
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
            Marks(trials, sizes[sizes > 0], marks.rows[kept], marks.labels[kept], marks.predicted[kept])
        )
    return cut
