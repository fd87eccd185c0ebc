"""Protocols: the ways of parting a dataset into training and test images."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, cycle
from typing import ClassVar, Literal

import numpy as np

from texpipe import specs
from texpipe.errors import InputError, unknown
from texpipe.evaluation.samples import Integers, Samples, Split, renumbered, shared
from texpipe.evaluation.units import Chosen, dealt, pairs, straddling, strata_of, whole_groups

__all__ = ["PROTOCOLS", "Protocol", "Samples", "Split", "default_protocol", "protocol"]

MAX_SPLITS = 1000
MAX_MEMBERSHIPS = 200_000_000  # splits × rows, which the driver holds
LARGE, TESTED = 20_000, 10_000  # past that many rows, the default protocol tests this many

Twins = Literal["together"] | None  # by default only identical files are, as in the papers


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """A subclass's fields are the spec's parameters."""

    name: ClassVar[str]

    @property
    def spec(self) -> str:
        return specs.join(self.name, specs.spell(self))

    def splits(self, samples: Samples) -> list[Split]:
        present = np.flatnonzero(np.bincount(samples.labels))
        if len(present) < 2 and samples.values is None:
            found = f"only the class {samples.classes[present[0]]!r}" if len(present) else "no labelled image"
            raise InputError(f"the dataset has {found}: an evaluation needs at least two classes")
        return self._splits(samples)

    def inseparable(self, samples: Samples) -> Integers:
        """Equal for rows that a drawn split never parts."""
        return samples.twins if getattr(self, "twins", True) else samples.sources

    def _splits(self, samples: Samples) -> list[Split]:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Drawn(Protocol):
    """A protocol that makes its own splits."""

    test: int | None = None  # the most images that a split tests, drawn at random from its test side

    def _drawn(self, samples: Samples, count: int, training: Iterable[Chosen]) -> list[Split]:
        """`count` splits that test whatever they do not train on, less the copies of training images."""
        if self.test is not None:
            _check_range("test", self.test, 1, MAX_MEMBERSHIPS)
        most = min(MAX_SPLITS, MAX_MEMBERSHIPS // len(samples.labels))
        if count > most:
            raise InputError(
                f"{self.spec} makes more than {most:,} splits, the limit for {len(samples.labels):,} rows; "
                "use fewer, as in kfold:k=5"
            )
        sources, splits = renumbered(self.inseparable(samples)), []
        for index, chosen in enumerate(training):
            train, test = (np.flatnonzero(side).astype(np.int32) for side in (chosen, ~chosen))
            test = test[~shared(sources, train, test)]
            if not len(test):
                raise InputError(
                    f"{self.spec} leaves nothing to test: a class needs at least two different images, and "
                    "twins, identical files or the patches of one image count as one"
                )
            if self.test is not None and len(test) > self.test:
                test = np.sort(np.random.default_rng([index, 1]).choice(test, self.test, replace=False))
            splits.append(Split(None, index, train, test))
        return splits


@dataclass(frozen=True, kw_only=True)
class Fixed(Protocol):
    """The dataset's own lists."""

    name = "fixed"
    problem: str | None = None

    def _splits(self, samples: Samples) -> list[Split]:
        if not samples.lists:
            raise InputError(
                "fixed: the dataset has no lists, train/ and test/ folders or split column; "
                "use random, kfold or groups"
            )
        splits, seen = [], Counter[str | None]()
        for listed in samples.lists:
            if self.problem not in (None, listed.problem):
                continue
            for side, rows in (("training", listed.train), ("test", listed.test)):
                if not len(rows):
                    raise InputError(f"fixed: the dataset's {side} list has no labelled, readable image")
            train, test = np.unique(listed.train), np.unique(listed.test)
            splits.append(Split(listed.problem, seen[listed.problem], train, test))
            seen[listed.problem] += 1
        if not splits:
            raise unknown("problem", str(self.problem), {s.problem for s in samples.lists if s.problem})
        return splits


@dataclass(frozen=True, kw_only=True)
class SameImages(Protocol):
    """Tests on the training images themselves, which measures re-identification under noise."""

    name = "same-images"

    def _splits(self, samples: Samples) -> list[Split]:
        rows = np.arange(len(samples.labels), dtype=np.int32)
        return [Split(None, 0, rows, rows)]


@dataclass(frozen=True, kw_only=True)
class Random(Drawn):
    """Trains on `train` different images of each class, or on that share of them if it is below 1."""

    name = "random"
    train: float = 0.5
    repeats: int = 10
    seed: int = 0
    twins: Twins = None

    def __post_init__(self) -> None:
        if self.train <= 0 or (self.train > 1 and self.train % 1):
            raise InputError(
                f"train={self.train:g}: expected a number of images for each class, as in train=20, "
                "or a share of them, as in train=0.5"
            )
        _check_range("repeats", self.repeats, 1, MAX_SPLITS)
        _check_range("seed", self.seed, 0, 2**64 - 1)

    def _splits(self, samples: Samples) -> list[Split]:
        units = renumbered(self.inseparable(samples))
        strata, _ = strata_of(units, samples.labels)
        sizes = np.bincount(strata)
        if self.train < 1:
            quota = np.maximum(np.minimum(np.floor(self.train * sizes + 0.5), sizes - 1), 1)
        else:
            quota = np.full(len(sizes), self.train)
            _check_enough(self, samples, sizes, self.train, "different images", "train=0.5")
        starts = np.cumsum(sizes) - sizes
        in_order = np.sort(strata)
        taken = np.arange(len(strata)) - starts[in_order] < quota[in_order]

        def draw(repeat: int) -> Chosen:
            chosen = np.empty(len(strata), bool)
            chosen[
                np.argsort(strata + np.random.default_rng([self.seed, repeat]).random(len(strata)) / 2)
            ] = taken
            return chosen[units]

        return self._drawn(samples, self.repeats, map(draw, range(self.repeats)))


@dataclass(frozen=True, kw_only=True)
class KFold(Drawn):
    """Stratified folds of whole groups, which part no twins."""

    name = "kfold"
    k: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        _check_range("k", self.k, 2, MAX_SPLITS)
        _check_range("seed", self.seed, 0, 2**64 - 1)

    def _splits(self, samples: Samples) -> list[Split]:
        units = whole_groups(samples)
        if (testable := int(strata_of(units, samples.labels)[1].sum())) < self.k:
            what = "different images" if samples.groups is None else "groups"
            raise InputError(
                f"{self.spec}: only {testable} {what} can be held out, too few for {self.k} folds; "
                "use a smaller k, or random"
            )
        folds = dealt(units, samples.labels, self.k, self.seed)
        return self._drawn(samples, self.k, (folds != fold for fold in range(self.k)))


@dataclass(frozen=True, kw_only=True)
class Groups(Drawn):
    """Trains on every combination of `train` groups, by default all but one, and tests on the others."""

    name = "groups"
    train: int | None = None
    twins: Twins = None

    def __post_init__(self) -> None:
        if self.train is not None and self.train < 1:
            raise InputError(f"train={self.train}: expected a number of groups, as in groups:train=3")

    def _splits(self, samples: Samples) -> list[Split]:
        groups = samples.groups
        if groups is None or (groups < 0).any():
            raise InputError(
                "groups: every image needs a group, from a folder under its class, a group column or "
                "--pattern; otherwise use kfold or random"
            )
        pools = _pools(samples, groups)
        if self.train is not None:
            sizes = np.bincount(pairs(groups, samples.labels)[1])
            _check_enough(self, samples, sizes, self.train, "groups", "kfold")
        plans = [(pool, self.train or max(len(pool) - 1, 1)) for pool in pools]
        # Beyond the limit the true count is not needed, and could take minutes to work out.
        count = max(len(pool) if len(pool) > MAX_SPLITS else math.comb(len(pool), n) for pool, n in plans)

        def training() -> Iterator[Chosen]:
            choices = [cycle(combinations(pool, n)) for pool, n in plans]
            for _ in range(count):
                chosen = np.isin(groups, [group for choice in choices for group in next(choice)])
                absent = np.setdiff1d(samples.labels[~chosen], samples.labels[chosen])
                if len(absent):
                    raise InputError(
                        f"{self.spec}: some combination of groups has no training image of the class "
                        f"{samples.classes[absent[0]]!r}; train on more groups, or use kfold"
                    )
                yield chosen

        return self._drawn(samples, count, training())


PROTOCOLS: dict[str, type[Protocol]] = {cls.name: cls for cls in (Fixed, Random, Groups, KFold, SameImages)}


def protocol(spec: str) -> Protocol:
    name, parameters = specs.split(spec)
    if name not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return specs.build(PROTOCOLS[name], name, parameters)


def default_protocol(samples: Samples) -> Protocol:
    """The dataset's lists, else its groups, else stratified random splits. What it draws parts no twins."""
    if samples.lists:
        return Fixed()
    chosen = _default_draw(samples)
    if len(samples.labels) <= LARGE:
        return chosen
    # Every test image is compared with every training image, so only a fixed number keeps the work linear.
    chosen = replace(chosen, repeats=1) if isinstance(chosen, Random) else chosen
    return replace(chosen, test=TESTED // len(chosen.splits(samples)))


def _default_draw(samples: Samples) -> Drawn:
    has_twins = len(np.unique(samples.twins)) < len(np.unique(samples.sources))
    twins: Twins = "together" if has_twins else None
    if samples.groups is None or not len(samples.labels):
        return Random(twins=twins)
    testable = int(strata_of(units := whole_groups(samples), samples.labels)[1].sum())
    if np.bincount(pairs(units, samples.labels)[1]).max() < 2:
        # Each class is one group, so the groups say nothing that the labels do not.
        return Random(twins=twins)
    merged = len(np.unique(units)) < len(np.unique(samples.groups))
    if not merged and max(map(len, _pools(samples, samples.groups))) <= 10:
        with suppress(InputError):
            Groups().splits(samples)
            crossing = straddling(renumbered(samples.twins), samples.groups).any()
            return Groups(twins=twins if crossing else None)
    return KFold(k=min(max(testable, 2), 5))


def _pools(samples: Samples, groups: Integers) -> list[list[int]]:
    """The sets of groups to choose from: one for each class, or one for all if classes share groups."""
    group, label = pairs(groups, samples.labels)
    if (np.diff(group) == 0).any():
        return [np.unique(group).tolist()]
    order = np.argsort(label, kind="stable")
    return [pool.tolist() for pool in np.split(group[order], np.flatnonzero(np.diff(label[order])) + 1)]


def _check_enough(
    protocol: Protocol, samples: Samples, sizes: Integers, train: float, what: str, other: str
) -> None:
    smallest = min(np.flatnonzero(sizes), key=lambda label: sizes[label])
    if sizes[smallest] <= train:
        raise InputError(
            f"{protocol.spec} needs more than {train:g} {what} in each class, "
            f"but {samples.classes[smallest]!r} has {sizes[smallest]}; train on fewer, or use {other}"
        )


def _check_range(key: str, value: int, low: int, high: int) -> None:
    if not low <= value <= high:
        raise InputError(f"{key}={value}: expected a whole number from {low} to {high:,}")
