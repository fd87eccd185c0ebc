"""Segments: a Zarr array of features and a Parquet index that says which region each row describes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from texpipe.store.state import Bundle, Json
from texpipe.store.store import Store, parquet

Features = NDArray[np.float32]
Rows = NDArray[np.int64]

INDEX = "index.parquet"
DIGEST = pa.binary(16)
# A region is a square of an image; size 0 is the whole image.
INDEX_SCHEMA = pa.schema({"content": DIGEST, "top": pa.int32(), "left": pa.int32(), "size": pa.int32()})
SECONDS = "seconds"  # a further column: what describing the row took. Older segments lack it
VALUE = "value"  # a further column, for the objects of a label image: which one the row describes
CHUNK_BYTES = 4 << 20


def region_keys(regions: pa.Table) -> pa.Array:
    """16 bytes that identify each region: its image's content hash, with its square and value mixed in."""
    content = regions["content"].combine_chunks()
    if not len(content):
        return content
    words = (
        np.frombuffer(content.buffers()[1], "<u4", 4 * len(content), 16 * content.offset)
        .reshape(-1, 4)
        .copy()
    )
    for column, name in enumerate(INDEX_SCHEMA.names[1:]):
        words[:, column] ^= regions[name].to_numpy().astype("<u4")
    if VALUE in regions.column_names:
        words[:, 3] ^= regions[VALUE].fill_null(0).to_numpy().astype("<u4")
    keys = pa.Array.from_buffers(DIGEST, len(content), [None, pa.py_buffer(words)])
    return pc.if_else(content.is_valid(), keys, None) if content.null_count else keys


def chunk_rows(n_bins: int, dtype: DTypeLike) -> int:
    return max(1, CHUNK_BYTES // (np.dtype(dtype).itemsize * n_bins))


def dtype_of(segment: Bundle) -> np.dtype[Any]:
    """float32, or float64 for a recipe that needs it."""
    return np.dtype(str(segment.meta.get("dtype", "float32")))


def write_segment(store: Store, key: str, regions: pa.Table, features: Features, meta: Json) -> Bundle:
    import zarr
    from zarr.codecs import Crc32cCodec, ZstdCodec

    rows, n_bins = features.shape
    chunk = min(rows, chunk_rows(n_bins, features.dtype))
    # Encoded in memory, so that each object is hashed for the log without reading it back.
    encoded: dict[str, Any] = {}
    zarr.create_array(
        encoded,
        data=features,
        chunks=(chunk, n_bins),
        compressors=[ZstdCodec(level=1), Crc32cCodec()],
        chunk_key_encoding={"name": "default", "separator": "."},
        config={"write_empty_chunks": True},
    )
    objects = {name: buffer.to_bytes() for name, buffer in encoded.items()}
    objects[INDEX] = parquet(regions)
    shape = {"rows": rows, "n_bins": n_bins, "chunk_rows": chunk, "dtype": features.dtype.name}
    return store.write("segments", key, objects, meta | shape)


def read_rows(store: Store, segment: Bundle, offsets: Rows) -> Iterator[tuple[Rows, Features]]:
    """Rows of a segment, a chunk at a time, each lot with its positions in `offsets`."""
    import zarr
    from zarr.core.buffer.cpu import Buffer

    # Zarr sees only bytes that match the log: by itself it would read a missing chunk as zeros.
    checked: dict[str, Any] = {"zarr.json": Buffer.from_bytes(store.read(segment, "zarr.json"))}
    array = zarr.open_array(checked, mode="r", zarr_format=3)
    size = segment.meta["chunk_rows"]
    chunks = offsets // size
    for chunk in np.unique(chunks).tolist():
        name = f"c.{chunk}.0"
        checked[name] = Buffer.from_bytes(store.read(segment, name))
        block = np.asarray(array[chunk * size : (chunk + 1) * size])
        del checked[name]
        positions = np.flatnonzero(chunks == chunk)
        yield positions, block[offsets[positions] - chunk * size]
