"""How memory, speed and the bytes written change from a hundred thousand images to ten million."""

import shutil
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.generated import SCRATCH, shards, write_shard
from benchmarks.processes import Cost, Finished, texpipe

OPTIONS = "-d", "lbp", "--workers", 2, "--json"
COUNTS = 100_000, 1_000_000, 10_000_000


def measure(counts: tuple[int, ...] = COUNTS) -> Iterator[Cost]:
    with TemporaryDirectory() as name:
        texpipe("extract", shards(10_000), *OPTIONS, cwd=Path(name))  # compiles
    for count in counts:
        with TemporaryDirectory(dir=SCRATCH) as name:
            folder = Path(name)
            (images := folder / "images").mkdir()
            for shard in shards(count).glob("*.tar"):
                (images / shard.name).symlink_to(shard)
            first = texpipe("extract", images, *OPTIONS, cwd=folder)
            assert first.json["computed"] == count
            rate = f"{count / first.seconds:,.0f} images/s; {_cpu(first, count)}"
            yield Cost(f"`extract`, {count:,} images", first, rate)
            yield from _again(images, folder, count)
            yield from _other_verbs(folder, count)


def _again(images: Path, folder: Path, count: int) -> Iterator[Cost]:
    """One more image, in the middle of the ids: first in an archive of its own, then added to a full one."""
    middle = sorted(images.iterdir())[count // 20_000]
    write_shard(middle.with_suffix(".more.tar"), range(COUNTS[-1], COUNTS[-1] + 1))
    yield _one_more("one more, in a new archive", images, folder, count)
    write_shard(folder / "one.tar", range(COUNTS[-1] + 1, COUNTS[-1] + 2))
    shutil.copy(middle, folder / "copy.tar")
    with tarfile.open(folder / "copy.tar", "a") as full, tarfile.open(folder / "one.tar") as one:
        full.addfile(member := one.getmembers()[0], one.extractfile(member))
    (folder / "copy.tar").replace(middle)
    yield _one_more("one more, in a full archive", images, folder, count)


def _one_more(work: str, images: Path, folder: Path, count: int) -> Cost:
    time.sleep(2.1)  # a younger file has no stamp
    before = _stored(folder)
    run = texpipe("extract", images, *OPTIONS, cwd=folder)
    assert run.json["computed"] == 1
    written = _stored(folder) - before  # nothing is deleted or replaced
    return Cost(
        work, run, f"{written / 1e3:,.0f} kB written, {written / before:.3%} of the store; {_cpu(run, count)}"
    )


def _other_verbs(folder: Path, count: int) -> Iterator[Cost]:
    with tarfile.open(folder / "one.tar") as one:
        one.extractall(folder / "query", filter="data")
    for verb in (
        ["status"],
        ["verify", "--workers", 2],
        ["search", next(folder.glob("query/*/*")), *OPTIONS],
        ["export", "out.parquet", "-d", "lbp"],
        ["compact", "--workers", 2],
    ):
        run = texpipe(*verb, cwd=folder)
        yield Cost(f"`{verb[0]}`", run, _cpu(run, count))


def _cpu(run: Finished, count: int) -> str:
    return f"{1e6 * run.cpu_seconds / count:.3g} µs of CPU an image"


def _stored(folder: Path) -> int:
    return sum(path.stat().st_size for path in (folder / "texpipe-store").rglob("*") if path.is_file())
