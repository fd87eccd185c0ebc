"""Large generated datasets, kept in the scratch folder between runs."""

import multiprocessing
import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from benchmarks.timing import texture
from texpipe.pixels import Pixels

SCRATCH = Path(os.environ.get("TEXPIPE_SCRATCH") or Path(tempfile.gettempdir(), "texpipe-benchmarks"))
MOSAIC = 4096
CLASSES = 20
SHARD, TINY = 10_000, 16


def crops(
    count: int, size: int, suffix: str = "png", *, held_out: bool = False, compression: str | None = None
) -> Path:
    """Different crops of a mosaic, in a folder for each band of it. TIFF crops have 16 bits."""

    def write(folder: Path) -> None:
        top, bottom = (3584, MOSAIC) if held_out else (0, 3584)
        width = MOSAIC - size
        places = top * width + np.random.default_rng(count).choice(
            (bottom - top - size) * width, count, replace=False
        )
        for label in range(CLASSES):
            (folder / f"band{label:02}").mkdir()
        _mosaic(suffix)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(partial(_write_crop, folder, size, suffix, compression), places.tolist(), 1000)

    return kept(f"{count}-{size}-{suffix}-{compression}-{held_out}", write)


def shards(count: int) -> Path:
    """Different 16x16 PNG crops in tar archives of 10,000, each with a folder for every band."""
    folder = SCRATCH / f"shards-{count}"
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count // SHARD):
        if not (path := folder / f"{number:05}.tar").exists():
            write_shard(folder / ".partial", range(number * SHARD, (number + 1) * SHARD))
            (folder / ".partial").rename(path)
    return folder


def write_shard(path: Path, places: range) -> None:
    with open(path, "wb") as tar:
        for place in places:
            top, left = divmod(place, MOSAIC - TINY)
            data = imagecodecs.png_encode(_mosaic("png")[top : top + TINY, left : left + TINY].copy(), 1)
            member = tarfile.TarInfo(f"band{left * CLASSES // MOSAIC:02}/{place}.png")
            member.size = len(data)
            tar.write(member.tobuf(tarfile.USTAR_FORMAT) + data + bytes(-len(data) % tarfile.BLOCKSIZE))
        tar.write(bytes(2 * tarfile.BLOCKSIZE))


def slide(side: int, compression: str | None) -> Path:
    """A folder with one tiled 16-bit TIFF."""

    def write(folder: Path) -> None:
        corners = np.random.default_rng(0).integers(0, MOSAIC - 512, ((side // 512 + 1) ** 2, 2))
        tiles = (_mosaic("tif")[top : top + 512, left : left + 512] for top, left in corners)
        layout = {"shape": (side, side), "dtype": np.uint16, "tile": (512, 512)}
        tifffile.imwrite(folder / "slide.tif", tiles, **layout, compression=compression, bigtiff=True)

    return kept(f"slide-{side}-{compression}", write)


def kept(name: str, write: Callable[[Path], None]) -> Path:
    folder, partial = SCRATCH / name, SCRATCH / "partial"
    if not folder.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        write(partial)
        partial.rename(folder)
        os.sync()
    # Into the page cache, so that no contestant pays for the disk.
    for directory, _, names in os.walk(folder):
        for file in names:
            with open(f"{directory}/{file}", "rb", buffering=0) as stream:
                while stream.read(1 << 17):
                    pass
    return folder


@cache
def _mosaic(suffix: str) -> Pixels:
    mosaic = texture(MOSAIC, MOSAIC)
    return mosaic if suffix == "png" else mosaic.astype(np.uint16) << 4 | mosaic.T & 15


def _write_crop(folder: Path, size: int, suffix: str, compression: str | None, place: int) -> None:
    top, left = divmod(place, MOSAIC - size)
    crop = np.ascontiguousarray(_mosaic(suffix)[top : top + size, left : left + size])
    path = folder / f"band{left * CLASSES // MOSAIC:02}" / f"{place}.{suffix}"
    if suffix == "png":
        path.write_bytes(imagecodecs.png_encode(crop))
    else:
        tifffile.imwrite(path, crop, compression=compression)
