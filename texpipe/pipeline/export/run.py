"""`texpipe export`: one descriptor's features as a Parquet file or a plain Zarr array, streamed."""

import json
import shutil
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from texpipe.drafts import draft_folder
from texpipe.errors import InputError
from texpipe.locations import check_writable
from texpipe.pipeline.export.stored import StoredFeatures
from texpipe.pipeline.monitor import Monitor
from texpipe.store.segments import chunk_rows

ZARR_INDEX = "index.parquet"
# In the file's footer but not in its schema, so a table that is read and saved again loses it.
_UNTOUCHED = "texpipe.export"

Progress = Callable[[int], None]


def check_target(target: Path, *, overwrite: bool) -> None:
    if ":/" in str(target):
        raise InputError("an export goes to a local path, not to a URI")
    if target.suffix.lower() not in _WRITERS:
        raise InputError(f"{target}: expected a name that ends in .parquet or .zarr")
    check_writable(target.parent)
    if target.is_dir() and not (target / "zarr.json").exists():
        raise InputError(f"{target} is a folder, and not an earlier export; choose another name")
    if target.exists() and not overwrite and not _is_export(target):
        raise InputError(
            f"{target} exists, and is not as texpipe wrote it; choose another name or add --overwrite"
        )


def export(features: StoredFeatures, target: Path, monitor: Monitor) -> None:
    """The target appears, or replaces an earlier one, only when it is complete."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with draft_folder(".texpipe-export-", target.parent) as scratch:
        partial = scratch / "new"
        _WRITERS[target.suffix.lower()](features, partial, lambda done: monitor.progress(done, len(features)))
        if target.is_dir():
            shutil.move(target, scratch / "old")
        partial.replace(target)


def _is_export(path: Path) -> bool:
    """Whether this is an export as it was written, so that replacing it loses nothing of the user's."""
    try:
        if not path.is_dir():
            return _UNTOUCHED.encode() in (pq.read_metadata(path).metadata or {})
        written = (path / ZARR_INDEX).stat().st_mtime_ns
        files = [each for each in path.rglob("*") if each.is_file()]
        return _is_export(path / ZARR_INDEX) and all(each.stat().st_mtime_ns <= written for each in files)
    except OSError, ValueError:
        return False


def _write_tables(
    features: StoredFeatures, tables: Iterator[pa.Table], path: Path, progress: Progress
) -> None:
    first = next(tables)
    about = {"texpipe": json.dumps({"dataset": features.dataset, "recipe": features.recipe})}
    schema = first.schema.with_metadata(about)
    with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=["label", "group"]) as writer:
        for number, table in enumerate(chain([first], tables)):
            progress(number * len(first))
            writer.write_table(table)
        writer.add_key_value_metadata({_UNTOUCHED: ""})


def _write_parquet(features: StoredFeatures, path: Path, progress: Progress) -> None:
    _write_tables(features, features.tables(), path, progress)


def _write_zarr(features: StoredFeatures, path: Path, progress: Progress) -> None:
    import zarr
    from zarr.codecs import Crc32cCodec, ZstdCodec

    array = zarr.create_array(
        path,
        shape=(len(features), features.n_bins),
        chunks=(min(len(features), chunk_rows(features.n_bins, features.dtype)), features.n_bins),
        dtype=features.dtype,
        compressors=[ZstdCodec(level=1), Crc32cCodec()],
        attributes={"dataset": features.dataset, "recipe": features.recipe, "index": ZARR_INDEX},
        config={"write_empty_chunks": True},
    )
    for start, part in features.parts():
        progress(start)
        array[start : start + len(part)] = part.read()
    _write_tables(features, features.indexes(), path / ZARR_INDEX, lambda _: None)


_WRITERS = {".parquet": _write_parquet, ".zarr": _write_zarr}
