"""The columns of a manifest, and the published splits that go with it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.errors import InputError

STANDARD = ("id", "label", "group", "path", "mask", "stamp")
_SIDES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
}
_ENDINGS = ["", *(gap + word for gap in ("", "_", "-", " ") for word in ("set", "data", "images"))]
SPLITS = {name + ending: side for name, side in _SIDES.items() for ending in _ENDINGS}
BATCH = 4096  # rows that are Python objects at a time; as Arrow they take a quarter of the memory
MAX_TEXT = 2_000_000_000  # bytes in a column, since Arrow's strings have 32-bit offsets
_SHOWN = 10


class PublishedSplit(NamedTuple):
    """Training and test rows of a manifest, as the dataset's author chose them."""

    problem: str | None
    train: NDArray[np.int64]
    test: NDArray[np.int64]


def within_limit(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Batches of a manifest's rows, refused as soon as they are too many."""
    sizes, rows = np.zeros((), np.int64), 0
    for batch in batches:
        sizes, rows = sizes + [column.nbytes for column in batch.columns], rows + len(batch)
        if sizes.max() > MAX_TEXT:
            raise InputError(
                f"after {rows:,} files, the {batch.column_names[sizes.argmax()]} column is over the "
                f"limit of {MAX_TEXT:,} bytes; split the dataset into several, which can share a store"
            )
        yield batch


def with_column(table: pa.Table, name: str, values: Any) -> pa.Table:
    column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, pa.string())
    return (table.drop_columns(name) if name in table.column_names else table).append_column(name, column)


def in_standard_order(table: pa.Table) -> pa.Table:
    for name in STANDARD:
        if name not in table.column_names:
            table = table.append_column(name, pa.nulls(len(table), pa.string()))
    return table.select([*STANDARD, *(name for name in table.column_names if name not in STANDARD)])


def split_from_column(table: pa.Table) -> tuple[PublishedSplit, ...]:
    """Validation images are the test set only where there is no other."""
    if "split" not in table.column_names:
        return ()
    coded = table["split"].fill_null("").combine_chunks().dictionary_encode()
    sides = np.array([SPLITS.get(name.lower(), "") for name in coded.dictionary.to_pylist()])
    train, test, val = (
        np.flatnonzero((sides == s)[coded.indices.to_numpy()]) for s in ("train", "test", "val")
    )
    test = test if len(test) else val
    return (PublishedSplit(None, train, test),) if len(train) and len(test) else ()


def refuse(source: str, faults: Sequence[str]) -> None:
    """Raise one error for all the faults of a file, so that they can be mended in one go."""
    if faults:
        more = [f"and {len(faults) - _SHOWN} more"] if len(faults) > _SHOWN else []
        raise InputError("\n  ".join([f"{source}:", *faults[:_SHOWN], *more]))
