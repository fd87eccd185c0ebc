"""A 30,000 x 30,000 16-bit tiled TIFF through `ambp`, beside as many pixels in small 16-bit TIFF files."""

from collections.abc import Iterator

from benchmarks.generated import crops, slide
from benchmarks.processes import TEXPIPE, Cost, fresh

SIDE = 30_000
PATCH = 200


def measure() -> Iterator[Cost]:
    extract = *TEXPIPE, "extract", "-d", "ambp", "--workers", 2, "--memory-limit", "1GB"
    fresh(*extract, crops(100, PATCH, "tif"))  # compiles
    count = (SIDE // PATCH) ** 2
    for compression in None, "deflate":
        small = fresh(*extract, crops(count, PATCH, "tif", compression=compression))
        work = f"{count:,} files of {PATCH}x{PATCH}, {compression or 'uncompressed'}"
        yield Cost(work, small, f"{SIDE**2 / small.seconds / 1e6:.0f} megapixels/s")
        for work, options in (
            ("the slide, whole", ()),
            (f"the slide, by {PATCH}x{PATCH} patches", ("--patch", PATCH)),
        ):
            large = fresh(*extract, slide(SIDE, compression), *options)
            yield Cost(work, large, f"{small.seconds / large.seconds:.0%} of that rate")
