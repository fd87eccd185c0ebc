"""What every classifier is. With numbers for targets, the same classes regress."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from texpipe import specs
from texpipe.evaluation.samples import Integers, Targets
from texpipe.evaluation.statistics import Floats
from texpipe.models.examples import Examples

Features = Sequence[NDArray[np.floating[Any]]]  # (n_rows, n_bins) for each of the fused descriptors
Arrays = Mapping[str, NDArray[Any]]

BLOCK_ROWS = 2048  # scored at once


class FeatureTable(Protocol):
    """Rows of features that need not be in memory, and that are cheap to send to a worker."""

    def __len__(self) -> int: ...
    @property
    def n_bins(self) -> int: ...
    @property
    def histograms(self) -> Sequence[bool]:
        """For each descriptor, whether its features are a histogram."""

    def take(self, rows: Integers) -> Self: ...
    def read(self) -> Features: ...


@dataclass(frozen=True)
class InMemory:
    features: Features
    histograms: Sequence[bool]

    def __len__(self) -> int:
        return len(self.features[0])

    @property
    def n_bins(self) -> int:
        return sum(each.shape[1] for each in self.features)

    def take(self, rows: Integers) -> InMemory:
        return InMemory([each[rows] for each in self.features], self.histograms)

    def read(self) -> Features:
        return self.features


class Spread(Protocol):
    """Calls `work(*job)` for each job, anywhere. Yields each job's number and result, in any order."""

    def __call__[R](
        self, work: Callable[..., R], jobs: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, R]]: ...


def here[R](work: Callable[..., R], jobs: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, R]]:
    return enumerate(work(*job) for job in jobs)


class Scored(NamedTuple):
    scores: Floats  # (n_rows, n_classes), highest for the best class; or a column of predicted values
    nearest: Integers  # the nearest of the training rows that the scorer keeps
    distance: Floats  # to that row, where 1 is typical of two training rows
    novelty: Floats  # higher is stranger

    def predicted(self, n_classes: int) -> Targets:
        return self.scores.argmax(axis=1) if n_classes else self.scores[:, 0]

    @classmethod
    def joined(cls, parts: Sequence[Scored]) -> Scored:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Scorer(Protocol):
    """What a classifier learned."""

    @property
    def rows(self) -> Integers:
        """The training rows that it keeps."""

    def score(self, features: Features) -> Scored: ...
    def arrays(self) -> Arrays: ...


class HeldOut(NamedTuple):
    """Training rows, as they were scored without their unit."""

    rows: Integers
    scored: Scored


class Learned(NamedTuple):
    scorer: Scorer
    held_out: HeldOut | None  # None if no row can be held out
    chosen: dict[str, float]  # settings that were chosen from the training rows


@dataclass(frozen=True, kw_only=True)
class Classifier(ABC):
    """A subclass's fields are the parameters of its spec."""

    name: ClassVar[str]

    @property
    def spec(self) -> str:
        return specs.join(self.name, specs.spell(self))

    @abstractmethod
    def learn(self, table: FeatureTable, examples: Examples, spread: Spread = here) -> Learned: ...

    @abstractmethod
    def restore(self, arrays: Arrays) -> Scorer:
        """The inverse of its scorer's `arrays`."""


def pieces(rows: Integers, size: int) -> list[Integers]:
    """Nearly equal runs of at most `size` rows."""
    return np.array_split(rows, -(-len(rows) // size)) if len(rows) else []


def score_all(scorer: Scorer, table: FeatureTable) -> Scored:
    blocks = pieces(np.arange(len(table)), BLOCK_ROWS)
    return Scored.joined([scorer.score(table.take(block).read()) for block in blocks])
