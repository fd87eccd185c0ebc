"""`texpipe export`: features as a Parquet file, a spreadsheet or a plain Zarr array, streamed."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from texpipe.drafts import draft_folder
from texpipe.errors import InputError
from texpipe.locations import check_writable
from texpipe.pipeline.export.stored import StoredFeatures
from texpipe.pipeline.export.wide import wide_tables
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.outputs import columns_in, spreadsheet_writer
from texpipe.store.segments import chunk_rows
from texpipe.store.state import Json

ZARR_INDEX = "index.parquet"
# In the file's footer but not in its schema, so a table that is read and saved again loses it.
_UNTOUCHED = "texpipe.export"


def check_target(target: Path, *, overwrite: bool) -> None:
    if ":/" in str(target):
        raise InputError("an export goes to a local path, not to a URI")
    if target.suffix.lower() not in (".csv", ".parquet", ".zarr"):
        raise InputError(f"{target}: expected a name that ends in .csv, .parquet or .zarr")
    check_writable(target.parent)
    if target.is_dir() and not (target / "zarr.json").exists():
        raise InputError(f"{target} is a folder, and not an earlier export; choose another name")
    if target.exists() and not overwrite and not _is_export(target):
        raise InputError(
            f"{target} exists, and is not as texpipe wrote it; choose another name or add --overwrite"
        )


def export(descriptors: Sequence[StoredFeatures], target: Path, monitor: Monitor, *, wide: bool) -> int:
    """Returns the number of rows. The target appears, or replaces an earlier one, only when complete."""
    features, written = descriptors[0], 0

    def counted(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        nonlocal written
        for table in tables:
            monitor.progress(written, len(features.located.snapshot.keys))
            written += len(table)
            yield table

    about: Json = {"dataset": features.dataset}
    about |= {"recipes": [each.recipe for each in descriptors]} if wide else {"recipe": features.recipe}
    target.parent.mkdir(parents=True, exist_ok=True)
    with draft_folder(".texpipe-", target.parent) as scratch:
        partial, tables = scratch / "new", counted(wide_tables(descriptors) if wide else features.tables())
        if target.suffix.lower() == ".zarr":
            _write_zarr(features, about, partial, lambda done: monitor.progress(done, len(features)))
            written = len(features)
        elif target.suffix.lower() == ".csv":
            _write_csv(tables, partial)
        else:
            _write_parquet(tables, about, partial)
        if target.is_dir():
            shutil.move(target, scratch / "old")
        partial.replace(target)
    return written


def _is_export(path: Path) -> bool:
    """Whether this is an export as it was written, so that replacing it loses nothing of the user's."""
    try:
        if path.suffix.lower() == ".csv":
            return (names := columns_in(path))[:3] == ["id", "label", "group"] and "/" in names[-1]
        if not path.is_dir():
            return _UNTOUCHED.encode() in (pq.read_metadata(path).metadata or {})
        written = (path / ZARR_INDEX).stat().st_mtime_ns
        files = [each for each in path.rglob("*") if each.is_file()]
        return _is_export(path / ZARR_INDEX) and all(each.stat().st_mtime_ns <= written for each in files)
    except OSError, ValueError:
        return False


def _write_csv(tables: Iterator[pa.Table], path: Path) -> None:
    first = next(tables)
    with spreadsheet_writer(path, first.schema) as write:
        for table in chain([first], tables):
            write(table)


def _write_parquet(tables: Iterator[pa.Table], about: Json, path: Path) -> None:
    first = next(tables)
    schema = first.schema.with_metadata({"texpipe": json.dumps(about)})
    with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=["label", "group"]) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
        writer.add_key_value_metadata({_UNTOUCHED: ""})


def _write_zarr(features: StoredFeatures, about: Json, path: Path, progress: Callable[[int], None]) -> None:
    import zarr
    from zarr.codecs import Crc32cCodec, ZstdCodec

    array = zarr.create_array(
        path,
        shape=(len(features), features.n_bins),
        chunks=(min(len(features), chunk_rows(features.n_bins, features.dtype)), features.n_bins),
        dtype=features.dtype,
        compressors=[ZstdCodec(level=1), Crc32cCodec()],
        attributes=about | {"index": ZARR_INDEX},
        config={"write_empty_chunks": True},
    )
    for start, part in features.parts():
        progress(start)
        array[start : start + len(part)] = part.read()
    _write_parquet(features.indexes(), about, path / ZARR_INDEX)
