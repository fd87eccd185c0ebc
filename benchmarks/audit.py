"""`audit` beside `extract -d lbp`, on small images in tar archives, of which some are planted twins.

python -m benchmarks.audit 100000 1000000
"""

import sys
import tarfile
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np

from benchmarks.generated import CLASSES, kept
from benchmarks.processes import TEXPIPE, fresh

SIDE, SHARD = 64, 10_000
TWIN_EVERY = 50


def scenes(count: int) -> Path:
    """Smoothed noise, a grain for each class. A twin is shifted, darkened and saved as JPEG."""

    def write(folder: Path) -> None:
        for first in range(0, count, SHARD):
            random = np.random.default_rng(first)
            scene = _scene(random, label := 0)
            with tarfile.open(folder / f"{first:07}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
                for number in range(first, min(first + SHARD, count)):
                    if number % TWIN_EVERY == TWIN_EVERY - 1:
                        twin = (0.8 * scene[1 : SIDE + 1, 2 : SIDE + 2]).astype(np.uint8)
                        name, data = f"{number - 1}-twin.jpg", imagecodecs.jpeg8_encode(twin, 85)
                    else:
                        scene = _scene(random, label := number % CLASSES)
                        name, data = f"{number}.png", imagecodecs.png_encode(scene[:SIDE, :SIDE].copy(), 1)
                    member = tarfile.TarInfo(f"grain{label:02}/{name}")
                    member.size = len(data)
                    tar.addfile(member, BytesIO(data))

    return kept(f"scenes-{count}", write)


def _scene(random: np.random.Generator, label: int) -> np.ndarray:
    down, across = divmod(label, 5)
    values = random.integers(0, 256, (SIDE + 2 + down, SIDE + 2 + across), np.int32)
    for _ in range(down):
        values = values[1:] + values[:-1]
    for _ in range(across):
        values = values[:, 1:] + values[:, :-1]
    return (values >> down + across).astype(np.uint8)


def main(counts: list[int]) -> None:
    fresh(*TEXPIPE, "audit", scenes(200), "--workers", 2)  # compiles
    fresh(*TEXPIPE, "extract", scenes(200), "-d", "lbp", "--workers", 2)
    for count in counts:
        options = scenes(count), "--workers", 2, "--json"
        extract, audit = fresh(*TEXPIPE, "extract", *options, "-d", "lbp"), fresh(*TEXPIPE, "audit", *options)
        sets = [[Path(name).stem.removesuffix("-twin") for name in each] for each in audit.json["twins"]]
        found, false = sum(len(s) - len(set(s)) for s in sets), sum(len(set(s)) - 1 for s in sets)
        print(f"{count:,} images: {found:,} of {count // TWIN_EVERY:,} twins found, and {false:,} false ones")
        for name, run in ("extract", extract), ("audit", audit):
            print(
                f"  {name}: {run.seconds:.1f} s ({run.seconds / extract.seconds:.2f}x), "
                f"CPU {run.cpu_seconds:.1f} s ({run.cpu_seconds / extract.cpu_seconds:.2f}x), "
                f"driver {run.driver_bytes / 1e6:,.0f} MB, worker {run.worker_bytes / 1e6:,.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or [100_000])
