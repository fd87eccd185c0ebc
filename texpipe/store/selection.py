"""Where the features of some regions lie. Small enough to send to a worker, which then reads them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.store.matching import first_places, places_among
from texpipe.store.segments import INDEX, SECONDS, Features, Rows, dtype_of, read_rows, region_keys
from texpipe.store.state import Bundle
from texpipe.store.store import Store

__all__ = ["Selection", "concatenate", "first_places", "indexes", "read_index", "select"]


@dataclass(frozen=True)
class Selection:
    store: Store
    segments: tuple[Bundle, ...]
    places: Rows  # for each region, its row in the segments laid end to end; -1 if it has none

    def __len__(self) -> int:
        return len(self.places)

    @property
    def found(self) -> NDArray[np.bool_]:
        return self.places >= 0

    @property
    def n_bins(self) -> int:
        return int(self.segments[0].meta["n_bins"])

    @property
    def starts(self) -> Rows:
        return np.cumsum([0, *(segment.meta["rows"] for segment in self.segments)])

    @property
    def seconds_per_image(self) -> float:
        """The median time that these rows took when they were computed: no kernel compiles in that one."""
        own = self.take(np.flatnonzero(self.found))
        return float(np.median(read_index(self.store, own.segments)[SECONDS].to_numpy()[own.places]))

    def take(self, positions: Rows) -> Selection:
        """Some regions that were found, with only the segments that they need."""
        places, starts = self.places[positions], self.starts
        used, owners = np.unique(np.searchsorted(starts, places, "right") - 1, return_inverse=True)
        kept = replace(self, segments=tuple(self.segments[i] for i in used))
        return replace(kept, places=places + (kept.starts[:-1] - starts[used])[owners])

    def blocks(self) -> Iterator[tuple[Rows, Features]]:
        """The features in pieces of a few megabytes, each with its positions in this selection."""
        order = np.argsort(self.places, kind="stable")
        starts = self.starts
        bounds = np.searchsorted(self.places[order], starts)
        for i, segment in enumerate(self.segments):
            positions = order[bounds[i] : bounds[i + 1]]
            if len(positions):
                for part, features in read_rows(self.store, segment, self.places[positions] - starts[i]):
                    yield positions[part], features

    def read(self) -> Features:
        features = np.empty((len(self), self.n_bins), dtype_of(self.segments[0]))
        for positions, block in self.blocks():
            features[positions] = block
        return features


def concatenate(parts: Sequence[Selection]) -> Selection:
    shifts = np.cumsum([0, *(part.starts[-1] for part in parts)])
    places = [
        np.where(part.found, part.places + shift, -1) for part, shift in zip(parts, shifts, strict=False)
    ]
    segments = tuple(segment for part in parts for segment in part.segments)
    return Selection(parts[0].store, segments, np.concatenate(places))


def read_index(store: Store, segments: Sequence[Bundle]) -> pa.Table:
    """The regions of one or more segments, laid end to end."""
    return pa.concat_tables(indexes(store, segments), promote_options="default")


def indexes(store: Store, segments: Sequence[Bundle]) -> Iterator[pa.Table]:
    return store.in_turn(lambda segment: _index_of(store, segment), segments)


def _index_of(store: Store, segment: Bundle) -> pa.Table:
    index = store.read_table(segment, INDEX)
    if SECONDS in index.column_names:
        return index
    typical = np.full(len(index), segment.meta["seconds_per_image"], np.float32)
    return index.append_column(SECONDS, pa.array(typical))


def select(store: Store, recipe_key: str, keys: pa.Array) -> Selection:
    """Look regions up. Racing writers may each commit the same row; the first one stands."""
    segments = tuple(store.state.of_kind("segments", recipe_key))
    return Selection(store, segments, places_among(keys, map(region_keys, indexes(store, segments))))
