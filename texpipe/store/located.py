"""Where a recipe's rows lie for a dataset of any size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from texpipe.spool import regrouped
from texpipe.store.matching import Places
from texpipe.store.segments import Rows, region_keys
from texpipe.store.selection import Selection, indexes
from texpipe.store.snapshots import Parted
from texpipe.store.state import Bundle


@dataclass(frozen=True)
class Located:
    snapshot: Parted
    segments: tuple[Bundle, ...]
    places: Places  # as in a `Selection`

    def select(self, regions: slice) -> Selection:
        """Some consecutive regions, such as one of `snapshot.keys.spans`."""
        return Selection(self.snapshot.store, self.segments, self.places[regions])

    def blocks(self, size: int) -> Iterator[tuple[Rows, Selection]]:
        """The regions that have a row, `size` at a time, each lot with its rows."""

        def found() -> Iterator[pa.Table]:
            for span in self.snapshot.keys.spans:
                rows = np.flatnonzero((places := self.places[span]) >= 0)
                yield pa.table({"region": span.start + rows, "place": places[rows]})

        for block in regrouped(found(), size):
            among_all = Selection(self.snapshot.store, self.segments, block["place"].to_numpy())
            yield block["region"].to_numpy(), among_all.take(np.arange(len(block)))


def locate(snapshot: Parted, recipe_key: str) -> Located:
    """`select`, for all of a dataset's regions."""
    segments = tuple(snapshot.store.state.of_kind("segments", recipe_key))
    stored = map(region_keys, indexes(snapshot.store, segments))
    return Located(snapshot, segments, snapshot.keys.places(stored))
