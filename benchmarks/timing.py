"""What every benchmark shares: the row that it reports, the clock, and the images."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from texpipe import read_image
from texpipe.pixels import Pixels


class Row(NamedTuple):
    """One piece of work, timed beside its peer in the same run."""

    work: str
    peer: str
    seconds: float
    peer_seconds: float
    target: float | None = None  # the least acceptable `ratio`

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def best_seconds(work: Callable[[], object], *, budget: float = 0.3, rounds: int = 5) -> float:
    """CPU seconds of one call: the best of `rounds` batches that together take about `budget` seconds."""
    work()  # compiles
    calls = max(1, int(budget / rounds / max(_seconds(work, 1), 1e-6)))
    return min(_seconds(work, calls) for _ in range(rounds))


def corpus(name: str) -> Path | None:
    """An unpacked corpus in the folder that TEXPIPE_CORPORA names."""
    folder = os.environ.get("TEXPIPE_CORPORA")
    return Path(folder, name) if folder and Path(folder, name).is_dir() else None


def texture(height: int, width: int) -> Pixels:
    """A uint8 mosaic of Outex images, or smoothed noise where that corpus is missing."""
    outex = corpus("Outex_TC_00012")
    if outex is None:
        from scipy.ndimage import gaussian_filter

        noise = gaussian_filter(np.random.default_rng(0).normal(size=(height, width)), 1)
        return np.asarray(np.clip(128 + 40 * noise / noise.std(), 0, 255), np.uint8)
    rows, columns = -(-height // 128), -(-width // 128)
    images = [read_image(outex / "images" / f"{101 * i % 9120:06}.ras") for i in range(rows * columns)]
    mosaic = np.block([images[row * columns : (row + 1) * columns] for row in range(rows)])
    return np.ascontiguousarray(mosaic[:height, :width])


def _seconds(work: Callable[[], object], calls: int) -> float:
    start = time.process_time()
    for _ in range(calls):
        work()
    return (time.process_time() - start) / calls
