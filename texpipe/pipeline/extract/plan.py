"""Work to do is what is wanted minus what is logged. It is found a part at a time, and spooled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.pipeline.batches import Order
from texpipe.pipeline.marks import Marks
from texpipe.pipeline.regions import COLUMNS
from texpipe.spool import Spool
from texpipe.store.located import Located, locate
from texpipe.store.segments import Rows, region_keys
from texpipe.store.selection import indexes
from texpipe.store.snapshots import Parted

Wish = Callable[
    [slice, pa.Array], NDArray[np.bool_]
]  # which of some regions, given their keys, want a recipe
STORED, UNWANTED, UNREADABLE = -3, -2, -1


class StandIns:
    """For each region and one recipe: the region that is computed for it, or else why none is.

    Identical content is computed once, at its first region that wants it.
    """

    def __init__(self, snapshot: Parted, recipe_key: str, wish: Wish) -> None:
        segments = snapshot.store.state.of_kind("segments", recipe_key)
        stored = map(region_keys, indexes(snapshot.store, segments))
        wanted = (pc.if_else(wish(span, keys), keys, None) for span, keys in snapshot.keys.pieces())
        self._places = snapshot.keys.places(chain(stored, wanted))
        self._n_stored, self._wish = sum(segment.meta["rows"] for segment in segments), wish

    def of(self, span: slice, keys: pa.Array) -> Rows:
        places = self._places[span]
        cases = [(places >= 0) & (places < self._n_stored), ~self._wish(span, keys), places < 0]
        return np.select(cases, [STORED, UNWANTED, UNREADABLE], places - self._n_stored)


@dataclass
class Plan:
    snapshot: Parted
    order: Order
    stand_ins: Sequence[StandIns]  # for each of the order's recipes

    def __post_init__(self) -> None:
        self.attempted = Marks(self.snapshot.n_images)  # images that lack something
        self.unreadable: list[tuple[int, int, int]] = []  # region, image and recipe
        self.begun = np.zeros(len(self.stand_ins), bool)  # whether each recipe has any of its rows
        self.regions = Spool(self._to_do())  # with their number, id, needed recipes, and if they are unsigned

    def pieces(self) -> Iterator[tuple[Rows, Rows]]:
        """The regions of each part, and their stand-ins as regions x recipes."""
        for span, keys in self.snapshot.keys.pieces():
            yield (
                np.arange(span.start, span.stop),
                np.stack([each.of(span, keys) for each in self.stand_ins], 1),
            )

    def _to_do(self) -> Iterator[pa.Table]:
        for rows, stand_ins in self.pieces():
            self.begun |= (stand_ins == STORED).any(axis=0)
            lacking = np.flatnonzero((stand_ins >= UNREADABLE).any(axis=1))
            for start, piece, _ in self.snapshot.holding(rows[lacking]):
                images = start + piece.layout[0]
                self.attempted.add(images[lacking])
                lost, recipes = np.nonzero(stand_ins == UNREADABLE)
                self.unreadable += zip(
                    rows[lost].tolist(), images[lost].tolist(), recipes.tolist(), strict=True
                )
                needed = stand_ins == rows[:, None]
                if len(own := np.flatnonzero(needed.any(axis=1))):
                    more = {
                        "region": rows[own],
                        "needed": pa.FixedSizeListArray.from_arrays(needed[own].ravel(), len(self.stand_ins)),
                        "unsigned": self._unsigned(slice(int(rows[0]), int(rows[-1]) + 1))[own],
                    }
                    table = piece.regions.select(["id", *COLUMNS]).take(own)
                    yield pa.table(dict(zip(table.column_names, table.columns, strict=True)) | more)

    def _unsigned(self, span: slice) -> NDArray[np.bool_]:
        """Signatures are of whole images, and ride along only where those are decoded anyway."""
        if self.snapshot.options.unit != "images":
            return np.zeros(span.stop - span.start, bool)
        return ~self._signatures.select(span).found

    @cached_property
    def _signatures(self) -> Located:
        return locate(self.snapshot, self.order.signature_key)
