"""Features as a spreadsheet has them: a named column for each, and several descriptors side by side."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from texpipe.errors import InputError, TexpipeError
from texpipe.pipeline.export.stored import INDEXED, StoredFeatures, index_of
from texpipe.store.segments import Rows, dtype_of
from texpipe.store.selection import Selection

BLOCK_VALUES = 4 << 20


def wide_tables(descriptors: Sequence[StoredFeatures]) -> Iterator[pa.Table]:
    """The regions that any of them has a row of, in blocks. Cells of the others are empty there."""
    names, snapshot = headings(descriptors), descriptors[0].located.snapshot
    size = max(1, BLOCK_VALUES // len(names))
    for (_, piece), span in zip(snapshot.pieces(INDEXED), snapshot.keys.spans, strict=True):
        index, selections = index_of(piece, taken=names), [each.located.select(span) for each in descriptors]
        rows = np.flatnonzero(np.any([each.found for each in selections], axis=0))
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            columns = [column for each in selections for column in _columns(each, block)]
            yield pa.table([*index.take(block).columns, *columns], [*index.column_names, *names])


def headings(descriptors: Sequence[StoredFeatures]) -> list[str]:
    """`DESCRIPTOR/FEATURE`. Descriptors of one name are told apart by the parameters in which they differ."""
    specs = [each.recipe["spec"].partition(":")[::2] for each in descriptors]
    kinds = Counter(name for name, _ in specs)
    uses = Counter((name, setting) for name, settings in specs for setting in settings.split(","))
    names = []
    for (name, settings), each in zip(specs, descriptors, strict=True):
        own = ",".join(setting for setting in settings.split(",") if uses[name, setting] < kinds[name])
        prefix = f"{name}:{own}" if own else name
        names += [f"{prefix}/{label.removeprefix(f'{name}/')}" for label in _labels(each)]
    return names


def _labels(features: StoredFeatures) -> list[str]:
    """Numbers, if the code or the network that named these features has changed or cannot be had."""
    try:
        labels = features.followed(ignoring=("decoding", "code")).descriptor.bin_labels()
    except TexpipeError as error:
        if not (isinstance(error, InputError) or "weights" in features.recipe):
            raise
        labels = []
    return labels if len(set(labels)) == features.n_bins else list(map(str, range(features.n_bins)))


def _columns(selection: Selection, rows: Rows) -> list[pa.Array]:
    found = selection.found[rows]
    values = np.zeros((selection.n_bins, len(rows)), dtype_of(selection.segments[0]))
    if found.any():
        values[:, found] = selection.take(rows[found]).read().T
    missing = None if found.all() else ~found
    return [pa.array(column, mask=missing) for column in values]
