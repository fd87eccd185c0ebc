"""Stored rows as classifiers take them: descriptors side by side, and degraded copies below clean rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texpipe.evaluation.samples import Integers
from texpipe.noise import Noise
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.recipes.recipe import Recipe
from texpipe.store.segments import Features, Rows
from texpipe.store.selection import Selection, concatenate

Fused = tuple[Recipe, ...]  # one for each descriptor, all of the same pixels

# Far from the seeds of test noise, so that no test image is degraded exactly as its training copy is.
COPY_SEED = -1


def degraded(recipes: Fused, noise: Noise | None, seed: int) -> Fused:
    return tuple(replace(each, noise=noise, seed=seed if noise and noise.random else 0) for each in recipes)


@dataclass(frozen=True)
class StoredTable:
    columns: tuple[Selection, ...]
    histograms: tuple[bool, ...]

    @classmethod
    def of(cls, extractor: Extractor, versions: Sequence[Fused], rows: Rows) -> StoredTable:
        """Row `v * len(rows) + i` is version v of `rows[i]`."""

        def own(recipe: Recipe) -> Selection:
            selection = extractor.select(recipe)
            return replace(selection, places=selection.places[rows])

        columns = tuple(concatenate([*map(own, column)]) for column in zip(*versions, strict=True))
        return cls(columns, tuple(recipe.descriptor.is_histogram for recipe in versions[0]))

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def n_bins(self) -> int:
        return sum(column.n_bins for column in self.columns)

    @property
    def found(self) -> NDArray[np.bool_]:
        return np.asarray(np.logical_and.reduce([column.found for column in self.columns]))

    def take(self, rows: Integers) -> StoredTable:
        return replace(self, columns=tuple(column.take(rows.astype(np.int64)) for column in self.columns))

    def read(self) -> list[Features]:
        return [column.read() for column in self.columns]

    def with_copies(self, rows: Integers, n_rows: int) -> Integers:
        """Some of the first version's `n_rows`, followed by those of their copies that did not fail."""
        every = (np.arange(0, len(self), n_rows)[:, None] + rows).ravel()
        return np.asarray(every[self.found[every]])


@dataclass(frozen=True)
class OnWorkers:
    """A `Spread` over the cluster."""

    dispatcher: Dispatcher
    name: str

    def __call__[R](self, work: Callable[..., R], jobs: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, R]]:
        submit = self.dispatcher.submit
        return self.dispatcher.each(self.name, lambda i: submit(work, *jobs[i]), range(len(jobs)), len(jobs))
