"""The columns of a manifest, and the published splits that go with it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.datasets import words
from texpipe.errors import InputError
from texpipe.spool import Column, Spool

STANDARD = ("id", "label", "group", "path", "mask", "stamp")
LISTED = pa.schema(dict.fromkeys(["id", "path", "stamp", "label"], pa.string()))  # an archive's own label
BATCH = 4096  # rows that are Python objects at a time; as Arrow they take a quarter of the memory
MAX_TEXT = 2_000_000_000  # bytes in a column, since Arrow's strings have 32-bit offsets
Texts = pa.ChunkedArray | Column
_SHOWN = 10
_SIDES = "train", "test", "val", None


class PublishedSplit(NamedTuple):
    """Training and test rows of a manifest, as the dataset's author chose them."""

    problem: str | None
    train: NDArray[np.int64]
    test: NDArray[np.int64]


def check_text(table: pa.Table) -> None:
    """For a dataset that is to be held whole."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.nbytes > MAX_TEXT:
            raise InputError(
                f"this needs all {len(table):,} images in one table, whose {name} column is over the "
                f"limit of {MAX_TEXT:,} bytes; choose some of them, as with --include"
            )


def held(rows: Spool) -> pa.Table:
    """A listing as one table, for the readings that compare any file with any other."""
    check_text(table := rows.whole())
    return table


def with_column(table: pa.Table, name: str, values: Any) -> pa.Table:
    column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, pa.string())
    return (table.drop_columns(name) if name in table.column_names else table).append_column(name, column)


def in_standard_order(table: pa.Table) -> pa.Table:
    for name in STANDARD:
        if name not in table.column_names:
            table = table.append_column(name, pa.nulls(len(table), pa.string()))
    return table.select([*STANDARD, *(name for name in table.column_names if name not in STANDARD)])


def set_aside(table: pa.Table, name: str, *, filled: bool = False) -> pa.Table:
    """Free a name for texpipe's own use. A user's column of that name keeps its data as `name_column`.

    `filled` says that it has data, if only in other rows than these.
    """
    if name not in table.column_names:
        return table
    if not filled and table[name].null_count == len(table) and name in STANDARD:
        return table.drop_columns(name)
    free = f"{name}_column"
    while free in table.column_names:
        free += "_"
    return table.rename_columns({name: free})


def as_seen(texts: pa.ChunkedArray) -> pa.Array:
    coded = texts.combine_chunks().dictionary_encode()
    return pa.array(map(words.as_seen, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def published_splits(table: pa.Table, warnings: list[str], *, problems: bool) -> tuple[PublishedSplit, ...]:
    """From the column `split`: one split, or one for each value of the column `problem`."""
    coded = table["split"].fill_null("").combine_chunks().dictionary_encode()
    names = coded.dictionary.to_pylist()
    plain = [words.SPLITS.get(name.lower()) for name in names]
    found_sides = [  # beside `train`, `train_extra` is on neither side
        exact or (None if side in plain else side)
        for exact, side in zip(plain, map(words.side_of, names), strict=True)
    ]
    sides = np.array(list(map(_SIDES.index, found_sides)), np.int8)[coded.indices.to_numpy()]
    # A dataset without any label may still be split, for regression.
    labelled = table["label"].is_valid().to_numpy() | (table["label"].null_count == len(table))
    members: dict[str | None, NDArray[np.int64]] = {None: np.arange(len(table))}
    if problems:
        rows = pa.table({"problem": table["problem"], "row": members.pop(None)}).drop_null()
        for each in rows.group_by("problem", use_threads=False).aggregate([("row", "list")]).to_pylist():
            members[each["problem"]] = np.array(each["row_list"])
    found = []
    for problem, own in members.items():
        train, test, val = (own[sides[own] == side] for side in range(3))
        where = "" if problem is None else f" of {problem}"
        tested = test if labelled[test].any() else val
        if usable := bool(labelled[train].any() and labelled[tested].any()):
            found.append(PublishedSplit(problem, train, tested))
        if len(train) and len(test) and not labelled[test].any():
            instead = "the validation images are tested" if usable else "the split is not used"
            warnings.append(f"The test images{where} have no labels, so {instead}.")
        elif problem is not None and not usable:
            warnings.append(f"The images{where} lack a training or a test side, and are in no split.")
    return tuple(found)


def refuse(source: str, faults: Sequence[str]) -> None:
    """Raise one error for all the faults of a file, so that they can be mended in one go."""
    if faults:
        more = [f"and {len(faults) - _SHOWN} more"] if len(faults) > _SHOWN else []
        raise InputError("\n  ".join([f"{source}:", *faults[:_SHOWN], *more]))
