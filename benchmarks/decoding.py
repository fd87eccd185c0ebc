"""From a file to grey pixels, as a worker reads it, beside Pillow's `open` and `convert`."""

import struct
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import Row, best_seconds, texture
from texpipe.datasets.files import Files
from texpipe.datasets.options import DatasetOptions
from texpipe.pixels import Pixels

SIDE = 200


def measure() -> Iterator[Row]:
    grey = texture(SIDE, SIDE)
    with tempfile.TemporaryDirectory() as folder:
        for kind, pixels in (("grey", grey), ("colour", np.dstack([grey, grey[::-1], grey.T]))):
            for suffix in ("png", "jpg", "tif", "bmp"):
                Image.fromarray(pixels).save(Path(folder, f"{kind}.{suffix}"))
        header = struct.pack(">8I", 0x59A66A95, SIDE, SIDE, 8, grey.size, 1, 0, 0)
        Path(folder, "grey.ras").write_bytes(header + grey.tobytes())
        files = Files(DatasetOptions(location=folder))
        for path in sorted(Path(folder).iterdir()):
            yield Row(
                f"read {path.name}, {SIDE}²",
                "Pillow",
                best_seconds(partial(_read, files, path.name)),
                best_seconds(partial(_pillow, path)),
            )


def _read(files: Files, name: str) -> Pixels:
    with files.open(name, None) as picture:
        return picture.read()[0]


def _pillow(path: Path) -> Pixels:
    with Image.open(path) as image:
        return np.asarray(image.convert("L"))
