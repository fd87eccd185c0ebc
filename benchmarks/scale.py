"""A store of a million images: time and memory of every verb, and a k-NN search of it."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq

from benchmarks.generated import crops
from benchmarks.processes import Cost, Finished, texpipe
from texpipe import open_store

OPTIONS = "-d", "ambp", "--workers", 2, "--memory-limit", "1GB", "--json"
SAMPLE = 25


def measure() -> Iterator[Cost]:
    with TemporaryDirectory() as folder:
        texpipe("extract", crops(100, 64), *OPTIONS, cwd=Path(folder))  # compiles
    for count in 10_000, 100_000, 1_000_000:
        images = crops(count, 64)
        with TemporaryDirectory() as name:
            folder = Path(name)
            first = texpipe("extract", images, *OPTIONS, cwd=folder)
            again = texpipe("extract", images, *OPTIONS, cwd=folder)
            assert first.json["computed"] == again.json["reused"] == count
            yield Cost(f"`extract`, {count:,} images", first, f"{count / first.seconds:,.0f} images/s")
            yield Cost(
                "the same again, unchanged", again, f"{again.seconds / first.seconds:.1%} of the first run"
            )
            if count == 1_000_000:
                yield from _other_verbs(images, folder)


def _other_verbs(images: Path, folder: Path) -> Iterator[Cost]:
    status = texpipe("status", "--json", cwd=folder)
    yield Cost(
        "`status`", status, f"{status.json['bytes'] / 1e6:,.0f} MB in {status.json['segments']} segments"
    )
    yield Cost("`verify`", texpipe("verify", cwd=folder))
    compact = texpipe("compact", "--json", cwd=folder)
    yield Cost("`compact`", compact, f"{compact.json['segments_after']} segments are left")
    for name in "out.parquet", "out.zarr":
        yield Cost(f"`export {name}`", texpipe("export", name, "-d", "ambp", cwd=folder))
    queries = crops(10_000, 64, held_out=True)
    yield Cost("`search`", texpipe("search", next(queries.glob("*/*")), *OPTIONS, cwd=folder))
    search = texpipe("evaluate", images, "--test-dataset", queries, *OPTIONS, cwd=folder)
    agreeing = _agreement(search, folder, images, queries)
    yield Cost(
        "`evaluate`, 10,000 new images against the million",
        search,
        f"{agreeing} of {SAMPLE} equal brute force",
    )


def _agreement(search: Finished, folder: Path, images: Path, queries: Path) -> int:
    store = open_store(folder / "texpipe-store")
    gallery = store.features("ambp", images.name)
    chosen = np.random.default_rng(0).choice(10_000, SAMPLE, replace=False)
    sample = store.features("ambp", queries.name).to_numpy()[chosen].astype(float)
    distances = np.empty((SAMPLE, len(gallery)))
    for rows, block in gallery.selection.blocks():
        for number, query in enumerate(sample):
            distances[number, rows] = ((block - query) ** 2 / np.maximum(block + query, 1e-30)).sum(axis=1)
    found = pq.read_table(Path(search.json["folder"], "predictions.parquet"))["neighbour_row"].to_numpy()
    return int((found[chosen] == distances.argmin(axis=1)).sum())
