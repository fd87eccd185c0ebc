"""Searching features that are no histogram: each counts in deviations of the gallery's rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from texpipe.descriptors.interface import Describer
from texpipe.models.standard import check_signed, standard_gains
from texpipe.pipeline.search.nearest import Searchable
from texpipe.store.segments import Features, Rows

SAMPLE_VALUES = 1 << 22  # of a larger gallery, that the deviations are taken from
_RUNS = 256  # of consecutive rows in that sample, so that few chunks are read


@dataclass(frozen=True)
class Standardised:
    rows: Searchable
    gains: Features | None  # None for a histogram, which stays as it is

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def n_bins(self) -> int:
        return self.rows.n_bins

    @property
    def places(self) -> Rows:
        return self.rows.places

    def take(self, positions: Rows) -> Standardised:
        return Standardised(self.rows.take(positions), self.gains)

    def read(self) -> Features:
        return scaled(self.rows.read(), self.gains)


def scaled(features: Features, gains: Features | None) -> Features:
    return features if gains is None else features * gains


def gains_of(method: Describer, metric: str, parts: Iterable[Searchable], size: int) -> Features | None:
    """For a gallery of `size` rows, which come in consecutive parts."""
    if method.is_histogram:
        return None
    check_signed(metric)
    sample, start = [], 0
    for part in parts:
        run = max(1, SAMPLE_VALUES // part.n_bins // _RUNS)
        taken = np.flatnonzero((start + np.arange(len(part))) % -(-size // _RUNS) < run)
        if len(taken):
            sample.append(part.take(taken).read())
        start += len(part)
    return standard_gains(np.concatenate(sample))
