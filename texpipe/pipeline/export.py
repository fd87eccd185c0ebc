"""`texpipe export`: one descriptor's features as a Parquet file or a plain Zarr array, streamed."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq

from texpipe.errors import InputError
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.stored import StoredFeatures
from texpipe.store.segments import chunk_rows

ZARR_INDEX = "index.parquet"


def check_target(target: Path, *, overwrite: bool) -> None:
    if ":/" in str(target):
        raise InputError("an export goes to a local path, not to a URI")
    if target.suffix.lower() not in _WRITERS:
        raise InputError(f"{target}: expected a name that ends in .parquet or .zarr")
    if target.is_dir() and not (target / "zarr.json").exists():
        raise InputError(f"{target} is a folder, and not an earlier export; choose another name")
    if target.exists() and not overwrite and not _is_export(target):
        raise InputError(
            f"{target} exists, and texpipe did not write it; choose another name or add --overwrite"
        )


def export(features: StoredFeatures, target: Path, monitor: Monitor) -> None:
    """The target appears, or replaces an earlier one, only when it is complete."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".texpipe-export-") as scratch:
        partial = Path(scratch, "new")
        _WRITERS[target.suffix.lower()](features, partial, lambda done: monitor.progress(done, len(features)))
        if target.is_dir():
            shutil.move(target, Path(scratch, "old"))
        partial.replace(target)


def _is_export(path: Path) -> bool:
    try:
        return b"texpipe" in (pq.read_schema(path / ZARR_INDEX if path.is_dir() else path).metadata or {})
    except (OSError, ValueError):
        return False


def _about(features: StoredFeatures) -> dict[str, str]:
    return {"texpipe": json.dumps({"dataset": features.dataset, "recipe": features.recipe})}


def _write_parquet(features: StoredFeatures, path: Path, progress: Callable[[int], None]) -> None:
    tables = features.tables()
    first = next(tables)
    with pq.ParquetWriter(
        path,
        first.schema.with_metadata(_about(features)),
        compression="zstd",
        use_dictionary=["label", "group"],
    ) as writer:
        writer.write_table(first)
        for number, table in enumerate(tables, 1):
            progress(number * len(first))
            writer.write_table(table)


def _write_zarr(features: StoredFeatures, path: Path, progress: Callable[[int], None]) -> None:
    import zarr
    from zarr.codecs import Crc32cCodec, ZstdCodec

    array = zarr.create_array(
        path,
        shape=(len(features), features.n_bins),
        chunks=(min(len(features), chunk_rows(features.n_bins)), features.n_bins),
        dtype="float32",
        compressors=[ZstdCodec(level=1), Crc32cCodec()],
        attributes={"dataset": features.dataset, "recipe": features.recipe, "index": ZARR_INDEX},
        config={"write_empty_chunks": True},
    )
    for start, part in features.parts():
        progress(start)
        array[start : start + len(part)] = part.read()
    pq.write_table(
        features.index.replace_schema_metadata(_about(features)), path / ZARR_INDEX, compression="zstd"
    )


_WRITERS = {".parquet": _write_parquet, ".zarr": _write_zarr}
