"""The cells of a manifest file, which may be too many for the memory."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.spool import Spool

Block = tuple[pa.Table, NDArray[np.int64]]  # rows, and the line that each came from


class Sheet:
    """Rows that are read a block at a time. Empty cells are null."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._rows, self._lines = Spool(), Spool()
        self.schema = pa.schema([])
        self.filled: set[str] = set()  # the columns that have a value anywhere
        for rows, lines in blocks:
            self._rows.add(rows)
            self._lines.add(pa.table({"line": lines}))
            self.schema = rows.schema
            self.filled.update(name for name in rows.column_names if rows[name].null_count < len(rows))

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[pa.Table]:
        return (rows.select(self.column_names) for rows in self._rows)

    def blocks(self) -> Iterator[Block]:
        return zip(self, (lines["line"].to_numpy() for lines in self._lines), strict=True)

    @property
    def column_names(self) -> list[str]:
        return list(self.schema.names)

    def drop_if_empty(self, names: Iterable[str]) -> None:
        empty = set(names) - self.filled
        self.schema = pa.schema([field for field in self.schema if field.name not in empty])
