"""What a protocol knows about a dataset's rows, and the splits that it makes of them."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Targets = NDArray[Any]  # positions of classes, or in a regression floats


class Listed(Protocol):
    """A split that came with the dataset."""

    @property
    def problem(self) -> str | None: ...
    @property
    def train(self) -> Integers: ...
    @property
    def test(self) -> Integers: ...


@dataclass(frozen=True, eq=False)
class Samples:
    labels: Integers  # positions in `classes`
    classes: tuple[str, ...]
    groups: Integers | None  # positions in `group_names`, or -1 for a row without a group
    group_names: tuple[str, ...]
    sources: Integers  # equal for identical files, and for the patches of one image
    twins: Integers  # equal for those, and for all other images of the same scene
    lists: tuple[Listed, ...] = ()
    values: NDArray[np.float64] | None = None  # what a regression predicts. All rows are then of one class

    @property
    def targets(self) -> Targets:
        return self.labels if self.values is None else self.values

    def take(self, rows: Integers) -> Samples:
        """Some of the rows, without the lists."""
        columns = {name: getattr(self, name) for name in ("labels", "groups", "sources", "twins", "values")}
        return replace(self, lists=(), **{name: c[rows] for name, c in columns.items() if c is not None})


@dataclass(frozen=True, eq=False)
class Split:
    problem: str | None
    index: int
    train: Integers  # sorted rows of the samples
    test: Integers


def renumbered(keys: Integers) -> Integers:
    """Equal keys as 0, 1, … in order of first appearance, so that nothing depends on their values."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    numbers: Integers = np.argsort(np.argsort(first))[inverse]
    return numbers


def shared(keys: Integers, train: Integers, test: Integers) -> NDArray[np.bool_]:
    """Which test rows have the key of some training row. Keys lie below the number of rows."""
    trained = np.zeros(len(keys), bool)
    trained[keys[train]] = True
    return trained[keys[test]]
