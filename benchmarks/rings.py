"""The ring descriptors beside scikit-image's and OpenCV's LBP."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np
from skimage.feature import local_binary_pattern

from benchmarks.timing import Row, best_seconds, texture
from texpipe import descriptor
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.patterns.rings import Rings
from texpipe.pixels import Mask, Pixels

THREE = "8x1+16x2+24x3"
# Each descriptor, and the rings on which scikit-image is timed beside it.
SAME_RINGS = {
    **dict.fromkeys(["lbp", "mbp", "ambp", "ltp", "clbp", "clbc", "clbc-clbp", "plbp"], THREE),
    **dict.fromkeys(["lbp-var", "dis-clbp"], THREE),
    "dlbp": "16x2",
    "mrelbp": "8x2+8x4+8x6+8x8",
}
CLIFFS = {
    "lbp:rings=12x1.5+20x2.7": "12x1.5+20x2.7",
    "lbp:rings=48x12": "48x12",
    "lbp:mapping=u2": THREE,
    "lbp:rings=24x3,mapping=ri": "24x3",
    "ambp:max_window=11": THREE,
}


def measure() -> Iterator[Row]:
    small = texture(200, 200)
    yield _beside_scikit_image("lbp", small, target=80)
    yield _beside_scikit_image("lbp", texture(2048, 2048), target=70)
    yield _beside_scikit_image("lbp", _sixteen_bit(small), target=40)
    yield _beside_opencv(small)
    yield _beside_scikit_image("ambp", small, target=40)
    yield _start_up()

    for spec in ("lbp", "ambp"):
        for image in (small.astype(np.float32), texture(64, 64), texture(199, 201), texture(4096, 4096)):
            yield _beside_scikit_image(spec, image)
        yield _beside_scikit_image(spec, small, mask=np.hypot(*np.ogrid[-100:100, -100:100]) < 100)
    yield _beside_scikit_image("ambp", _sixteen_bit(small))
    for spec, rings in CLIFFS.items():
        yield _beside_scikit_image(spec, small, rings)
    for spec, rings in SAME_RINGS.items():
        for image in (texture(128, 128), small, texture(480, 640)):
            if image is not small or spec not in ("lbp", "ambp"):
                yield _beside_scikit_image(spec, image, rings, target=10)


def _sixteen_bit(image: Pixels) -> Pixels:
    return np.asarray(image.astype(np.uint16) << 8 | image.T)


def _beside_scikit_image(
    spec: str, image: Pixels, rings: str = THREE, *, target: float | None = None, mask: Mask | None = None
) -> Row:
    described = descriptor(spec)
    if isinstance(described, Fitted):
        described = described.fit(np.split(texture(128, 8 * 128), 8, axis=1), range(8))
    pairs = [(ring.points, ring.radius) for ring in Rings.parse(rings)]
    # scikit-image computes in float64 whatever it is given, but warns when given floats.
    peer = partial(_scikit_image, image.astype(np.uint8) if image.dtype.kind == "f" else image, pairs)
    return Row(
        f"`{spec}`, {image.shape[1]}x{image.shape[0]} {image.dtype}{'' if mask is None else ', masked'}",
        f"scikit-image LBP {rings} + histograms",
        best_seconds(partial(described.describe, image, mask)),
        best_seconds(peer, budget=0.1, rounds=5 if image.size < 10**6 else 1),
        target,
    )


def _scikit_image(image: Pixels, rings: Sequence[tuple[int, float]]) -> Pixels:
    parts = []
    for points, radius in rings:
        codes = local_binary_pattern(image, points, radius, "uniform")  # type: ignore[no-untyped-call]
        parts.append(np.bincount(codes.astype(np.uint8).ravel(), minlength=points + 2) / codes.size)
    return np.concatenate(parts)


def _beside_opencv(image: Pixels) -> Row:
    cv2.setNumThreads(1)
    model, labels = cv2.face.LBPHFaceRecognizer.create(1, 8, 1, 1), np.zeros(1, np.int32)
    spec = "lbp:rings=8x1,mapping=none"
    ours = best_seconds(partial(descriptor(spec).describe, image))
    return Row(
        f"`{spec}`, 200x200 uint8",
        "OpenCV LBPH",
        ours,
        best_seconds(lambda: model.train([image], labels)),
        40,
    )


def _start_up() -> Row:
    script = "import numpy, texpipe; texpipe.descriptor('ambp').describe(numpy.eye(200, dtype='u1'))"
    times = []
    for _ in range(4):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", script], check=True)
        times.append(time.perf_counter() - start)
    return Row("a new process: import and a first `ambp`", "a budget of one second", min(times), 1, 1)
