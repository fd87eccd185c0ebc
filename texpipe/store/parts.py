"""The parts of a manifest: runs of images, cut where the ids say, so that a new image changes one part."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.spool import Extent, Scratch
from texpipe.store.state import Bundle
from texpipe.store.store import Store, from_parquet, parquet

MANIFEST = "manifest.parquet"
PARTS = "parts.parquet"
LEAST = 2048  # images in any part but the last. A part has twice as many on average, and at most four times
_LIST = pa.schema(
    {
        "folder": pa.string(),
        "size": pa.int64(),
        "sha256": pa.string(),
        "images": pa.int64(),
        "least": pa.string(),
        "greatest": pa.string(),
        "digest": pa.string(),
        "listed": pa.string(),
    }
)


@dataclass(frozen=True, slots=True)
class Part:
    source: Bundle | Extent  # an extent until the part is written to the store
    images: int
    least: str  # of its ids
    greatest: str
    digest: str  # of all but the stamps
    listed: str | None = None  # the digest of a listing that is known to give this part, with no file read

    @classmethod
    def of(cls, images: pa.Table, scratch: Scratch, listed: str | None = None) -> Part:
        digest = digest_of(images.drop_columns("stamp"))
        return cls(scratch.add(parquet(images)), len(images), *span_of(images), digest, listed)

    def read(self, store: Store, columns: list[str] | None = None) -> pa.Table:
        source = self.source
        data = source.read() if isinstance(source, Extent) else store.read(source, MANIFEST)
        return from_parquet(data, columns)

    def written(self, store: Store) -> Part:
        if isinstance(self.source, Bundle):
            return self
        return replace(self, source=store.write("parts", "", {MANIFEST: self.source.read()}, {}))


def cut(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows, a part at a time."""
    waiting, rows = list[pa.Table](), 0
    for table in tables:
        start = 0
        for stop, text in enumerate(table["id"].cast(pa.binary()).to_pylist(), 1):
            rows += 1
            if rows >= LEAST and (rows == 4 * LEAST or not zlib.crc32(text) % LEAST):
                yield pa.concat_tables([*waiting, table.slice(start, stop - start)]).combine_chunks()
                waiting, rows, start = [], 0, stop
        waiting.append(table.slice(start))
    if rows:
        yield pa.concat_tables(waiting).combine_chunks()


def span_of(images: pa.Table) -> tuple[str, str]:
    ends = pc.min_max(images["id"]).as_py()
    return ends["min"], ends["max"]


def digest_of(table: pa.Table, *more: object) -> str:
    """Equal for equal values, however Arrow lays them out."""
    total = hashlib.sha256(repr((more, len(table))).encode())
    for name, column in zip(table.column_names, table.columns, strict=True):
        total.update(repr((name, str(column.type), column.null_count)).encode())
        if column.null_count == len(column):
            continue
        if pa.types.is_string(column.type) or pa.types.is_fixed_size_binary(column.type):
            values = column.cast(pa.binary()).combine_chunks()
            total.update(pc.binary_length(values).fill_null(-1).to_numpy().tobytes())
            together = pa.ListArray.from_arrays(np.array([0, len(values)], np.int32), values.fill_null(b""))
            total.update(pc.binary_join(together, b"")[0].as_buffer())
        else:
            total.update(parquet(pa.table([column], ["values"])) if _is_odd(column.type) else _text(column))
    return total.hexdigest()[:32]


def _text(column: pa.ChunkedArray) -> bytes:
    return repr(column.to_pylist()).encode()


def _is_odd(kind: pa.DataType) -> bool:
    """Whether it holds times, not all of which Python can."""
    return pa.types.is_temporal(kind) or any(_is_odd(kind.field(i).type) for i in range(kind.num_fields))


def parts_of(store: Store, manifest: Bundle) -> list[Part]:
    """A manifest of format 1 is its own one part."""
    if PARTS not in manifest.objects:
        return [Part(manifest, manifest.meta.get("images", 0), "", "\U0010ffff", "")]
    parts = []
    for row in store.read_table(manifest, PARTS, _LIST.names).to_pylist():
        checksum = {key: row.pop(key) for key in ("size", "sha256")}
        parts.append(Part(Bundle(row.pop("folder"), "", {MANIFEST: checksum}, {}), **row))
    return parts


def bundles_of(parts: Iterable[Part]) -> list[Bundle]:
    """Of those that have a folder of their own."""
    return [part.source for part in parts if isinstance(part.source, Bundle) and part.source.kind == "parts"]


def with_parts(store: Store, bundles: Iterable[Bundle]) -> Iterator[Bundle]:
    """The bundles, each manifest followed by its parts. The log names only the manifest."""
    for bundle in bundles:
        yield bundle
        yield from bundles_of(parts_of(store, bundle)) if bundle.kind == "manifests" else ()


def list_of(parts: Sequence[Part]) -> bytes:
    """The inverse of `parts_of`, for parts that are written."""
    rows = [
        {"folder": bundle.folder, **bundle.objects[MANIFEST]}
        | {key: getattr(part, key) for key in _LIST.names[3:]}
        for part, bundle in zip(parts, bundles_of(parts), strict=True)
    ]
    return parquet(pa.Table.from_pylist(rows, _LIST))
