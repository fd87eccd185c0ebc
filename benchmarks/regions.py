"""A row for each of 5,000 cells, beside one row for the whole image."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile

from benchmarks.generated import kept
from benchmarks.processes import TEXPIPE, fresh
from benchmarks.timing import Row, texture

SIDE, CELLS, STEP = 4096, 5000, 57


def measure() -> Iterator[Row]:
    folder = kept("cells", _write)
    whole = (*TEXPIPE, "extract", folder / "image.tif", "--workers", 2)
    for spec in "lbp", "robust", "glcm":
        commands = (*whole, "-d", spec, "--regions", folder / "labels.tif"), (*whole, "-d", spec)
        seconds = np.min([[fresh(*command).seconds for command in commands] for _ in range(4)], axis=0)
        work = f"`extract -d {spec} --regions`, {CELLS:,} cells 30 pixels across in {SIDE}x{SIDE}"
        yield Row(work, "the whole image", *seconds, 0.333 if spec == "lbp" else None)


def _write(folder: Path) -> None:
    y, x = np.indices((SIDE, SIDE))
    numbers = 1 + y // STEP * (SIDE // STEP + 1) + x // STEP
    inside = (y % STEP - STEP // 2) ** 2 + (x % STEP - STEP // 2) ** 2 <= 15**2
    tifffile.imwrite(
        folder / "labels.tif", np.uint16(numbers * (inside & (numbers <= CELLS))), compression="zlib"
    )
    tifffile.imwrite(folder / "image.tif", texture(SIDE, SIDE).astype(np.uint16) << 4)
