"""`glcm` and `intensity` beside their peers. mahotas and Nyxus are timed only if they are there.

Nyxus runs in the Python that NYXUS_PYTHON names, as it has no build for this one.
"""

import os
import pickle
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from skimage.feature import graycomatrix, graycoprops

from benchmarks.__main__ import cells, markdown
from benchmarks.timing import Row, best_seconds, texture
from texpipe import descriptor
from texpipe.pixels import Mask, Pixels

FIXED = "glcm:levels=32,range=0..255"
_CELL = np.hypot(*np.ogrid[-7:8, -7:8]) < 7.5
_PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "ASM", "correlation")


def measure() -> Iterator[Row]:
    image = texture(200, 200)
    cell = image[50:65, 50:65]
    if find_spec("mahotas"):
        for spec in (FIXED, "glcm"):
            yield _beside(spec, image, None, "mahotas", _mahotas, target=10)
        for other in (image.astype(np.uint16) * 16, image / np.float32(255), texture(4096, 4096)):
            yield _beside("glcm", other, None, "mahotas", _mahotas)
        yield _beside("glcm", cell, _CELL, "mahotas", _mahotas)
    yield _beside(FIXED, image, None, "scikit-image, 5 features", _scikit_image)
    if "NYXUS_PYTHON" in os.environ:
        yield _beside_nyxus(FIXED, image, np.ones(image.shape, bool))
        yield _beside_nyxus("glcm", cell, _CELL, copies=400)
    for other, mask in ((image, None), (image / np.float32(255), None), (cell, _CELL)):
        yield _beside("intensity", other, mask, "NumPy", _first_order)


def _name(spec: str, image: Pixels, mask: Mask | None) -> str:
    return f"`{spec}`, {image.shape[1]}x{image.shape[0]} {image.dtype}" + ", masked" * (mask is _CELL)


def _beside(
    spec: str,
    image: Pixels,
    mask: Mask | None,
    name: str,
    peer: Callable[[Pixels, Mask | None], object],
    target: float | None = None,
) -> Row:
    """The two take turns, so that both meet the same load."""
    works = partial(descriptor(spec).describe, image, mask), partial(peer, image, mask)
    turns = range(20 if image.size < 10**6 else 1)
    seconds = np.min([[best_seconds(work, budget=0.02) for work in works] for _ in turns], axis=0)
    return Row(_name(spec, image, mask), name, *seconds, target)


def _beside_nyxus(spec: str, image: Pixels, mask: Mask, copies: int = 1) -> Row:
    """Nyxus gets all the copies in one call, each with its own label."""
    labels = np.vstack([mask * (1 + copy) for copy in range(copies)])
    done = subprocess.run(
        [os.environ["NYXUS_PYTHON"], Path(__file__).parent / "peers" / "nyxus_glcm.py"],
        input=pickle.dumps([np.tile(image, (copies, 1)).tolist(), labels.tolist()]),
        stdout=subprocess.PIPE,
        check=True,
    )
    ours = best_seconds(partial(descriptor(spec).describe, image, mask if copies > 1 else None), rounds=50)
    return Row(_name(spec, image, mask), "Nyxus", ours, float(done.stdout) / copies)


def _mahotas(image: Pixels, mask: Mask | None) -> object:
    """Its 13 features, after the cheapest quantisation that there is for the type."""
    from mahotas.features import haralick

    if image.dtype.kind == "f":
        levels = (image * 31.999).astype(np.uint8)
    else:
        levels = image >> (3 if image.itemsize == 1 else 7)
    return haralick(levels if mask is None else (levels + 1) * mask, mask is not None, return_mean=True)


def _scikit_image(image: Pixels, mask: None) -> object:
    matrices = graycomatrix(image >> 3, [1], np.radians([0, 45, 90, 135]), 32, symmetric=True, normed=True)
    return [graycoprops(matrices, name).mean() for name in _PROPERTIES]


def _first_order(image: Pixels, mask: Mask | None) -> object:
    values = (image.ravel() if mask is None else image[mask]).astype(float)
    percentiles = np.percentile(values, [0, 1, 10, 25, 50, 75, 90, 99, 100])
    ends = percentiles[1], percentiles[-2]
    counts = np.histogram(values.clip(*ends), 32, ends)[0]
    offsets, shares = values - values.mean(), counts[counts > 0] / values.size
    squares = offsets * offsets
    return percentiles, squares.mean(), squares @ offsets, squares @ squares, shares @ np.log2(shares)


if __name__ == "__main__":
    print(markdown(["Work", "Peer", "texpipe", "Peer's time", "Target", "Ratio"], map(cells, measure())))
