"""Small pictures and datasets for the tests of this package."""

import io

import numpy as np
from PIL import Image

from texpipe.datasets.files import Files
from texpipe.datasets.manifest import find_manifest
from texpipe.datasets.options import DatasetOptions


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def encoded(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(buffer, kind, **options)
    return buffer.getvalue()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def tree(folder, *names):
    """Write a different PNG under each name, and return their pixels by name."""
    images = {name: noise(6, 8, seed=seed) for seed, name in enumerate(names)}
    for name, pixels in images.items():
        put(folder / name, encoded(pixels))
    return images


def manifest(location, **options):
    return find_manifest(DatasetOptions(location=str(location), **options))


def column(location, name, **options):
    table = manifest(location, **options).table
    return dict(zip(table["id"].to_pylist(), table[name].to_pylist(), strict=True))


def read_all(location, colour=False, **options):
    """Each image's pixels and mask by id, read as a worker reads them."""
    files, read = Files(DatasetOptions(location=str(location), **options)), {}
    files.check()
    for row in manifest(location, **options).table.to_pylist():
        with files.open(
            row["path"], row["mask"], files.identify(row["path"], row["mask"]).content
        ) as picture:
            read[row["id"]] = picture.read(colour=colour)[:2]
    return read


def opened(path, mask=None, **options):
    return Files(DatasetOptions(location=str(path), **options)).open(str(path), mask and str(mask))


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def assert_holds(location, images, **options):
    read = read_all(location, **options)
    assert sorted(read) == sorted(images)
    for name, pixels in images.items():
        assert_same(read[name][0], pixels)


def outex_suite(folder, images, problems, suffix=".ras"):
    """`images` are (pixels, class number); `problems` give the training and test indices."""
    for number, (pixels, _) in enumerate(images):
        header = np.array([0x59A66A95, *pixels.shape[::-1], 8, pixels.size, 1, 0, 0], ">u4").tobytes()
        content = header + pixels.tobytes() if suffix == ".ras" else encoded(pixels, "BMP")
        put(folder / f"images/{number:06}{suffix}", content)
    classes = sorted({label for _, label in images})
    put(folder / "problems.txt", "\n".join([str(len(problems)), *problems, ""]))
    for problem, sides in problems.items():
        put(
            folder / problem / "classes.txt",
            f"{len(classes)}\n" + "".join(f"canvas{c:03} {c} 1\n" for c in classes),
        )
        for side, rows in zip(("train", "test"), sides, strict=True):
            lines = "".join(f"{row:06}{suffix} {images[row][1]}\n" for row in rows)
            put(folder / problem / f"{side}.txt", f"{len(rows)}\n{lines}\n")
    return folder
