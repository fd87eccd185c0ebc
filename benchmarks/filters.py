"""The filter descriptors beside the same methods written with SciPy and scikit-image."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from skimage.feature import local_binary_pattern

from benchmarks.timing import Row, best_seconds, texture
from texpipe import descriptor
from texpipe.noise import Noise
from texpipe.pixels import Pixels


def measure() -> Iterator[Row]:
    small = texture(200, 200)
    for spec, (peer, target) in PEERS.items():
        for image in (texture(128, 128), small, texture(480, 640)):
            yield _beside_scipy(spec, image, peer, target if image is small else 3)
    for image in (small.astype(np.uint16) * 257, small.astype(np.float32), texture(64, 64)):
        yield _beside_scipy("jslqp", image, _jslqp)
    for spec in ("jslqp", "letrist"):
        yield _beside_scipy(spec, texture(4096, 4096), PEERS[spec][0])

    yield _beside_jslqp("robust", small, target=1 / 4)
    for image in (texture(128, 128), texture(480, 640), texture(4096, 4096)):
        yield _beside_jslqp("robust", image)
    for noise in (Noise("salt-pepper", 0.5), Noise("random-impulse", 0.2)):
        yield _beside_jslqp("robust", noise.apply(small, content=b"", seed=0), f", {noise.spec}")
    yield _beside_jslqp("robust:colour=true", np.dstack([small, small.T, small[::-1]]))


def _seconds(work: Callable[[Pixels], object], image: Pixels) -> float:
    return best_seconds(partial(work, image), rounds=5 if image.size < 10**6 else 1)


def _name(spec: str, image: Pixels) -> str:
    return f"`{spec}`, {image.shape[1]}x{image.shape[0]} {image.dtype}"


def _beside_scipy(
    spec: str, image: Pixels, peer: Callable[[Pixels], Pixels], target: float | None = None
) -> Row:
    ours = descriptor(spec).describe
    assert np.abs(ours(image) - peer(image)).sum() < 0.1, "the peer must do the same work"
    tools = "SciPy filters + scikit-image" if peer is _jslqp else "SciPy filters + NumPy"
    return Row(_name(spec, image), tools, _seconds(ours, image), _seconds(peer, image), target)


def _beside_jslqp(spec: str, image: Pixels, note: str = "", target: float | None = None) -> Row:
    seconds = (_seconds(descriptor(name).describe, image) for name in (spec, "jslqp"))
    return Row(_name(spec, image) + note, "texpipe's `jslqp`", *seconds, target)


def _standard(image: Pixels) -> Pixels:
    return np.asarray((image - image.mean()) / image.std(), np.float32)


def _shares(codes: Pixels, n_bins: int) -> Pixels:
    return np.bincount(codes.ravel(), minlength=n_bins) / codes.size


def _levels(image: Pixels) -> tuple[Pixels, Pixels]:
    values, levels = _standard(image), np.zeros(image.shape, np.uint16)
    for digit, sigma in enumerate((1, 2, 4)):
        dy, dx = (gaussian_filter(values, sigma, o, mode="constant", radius=12) for o in ((1, 0), (0, 1)))
        response = np.sqrt(dx * dx + dy * dy)
        for cut in response.mean() * np.float32([0.6, 1.4]):
            levels += (response > cut) * np.uint16(3**digit)
    return levels[2:-2, 2:-2], response


def _ternary(image: Pixels) -> Pixels:
    return _shares(_levels(image)[0], 27)


def _jslqp(image: Pixels) -> Pixels:
    levels, response = _levels(image)
    with warnings.catch_warnings(action="ignore"):  # of ties between floats
        codes = [local_binary_pattern(m, 16, 2, "uniform")[2:-2, 2:-2] for m in (image, response)]
    return np.concatenate([_shares(levels * 18 + code.astype(np.uint16), 486) for code in codes])


def _invariants(values: Pixels, sigma: float, cutoff: int) -> tuple[Pixels, Pixels, Pixels]:
    """Eight 1-D passes: the five derivatives share three vertical ones."""
    along = partial(gaussian_filter1d, sigma=sigma, mode="nearest", radius=cutoff * sigma)
    down = [along(values, axis=0, order=order) for order in range(3)]
    x, y, xx, xy, yy = (along(down[i], axis=1, order=j) for i, j in ((0, 1), (1, 0), (0, 2), (1, 1), (2, 0)))
    return (
        sigma * np.sqrt(x * x + y * y),
        sigma**2 * (xx + yy),
        sigma**2 * np.sqrt((xx - yy) ** 2 + 4 * xy**2),
    )


def _letrist(image: Pixels) -> Pixels:
    values, shapes, ratios = _standard(image), [], np.zeros(image.shape, np.uint8)
    for sigma in (1, 2, 4):
        g, laplacian, d = _invariants(values, sigma, 3)
        limit = math.tan(math.pi / 6) * d
        third = (laplacian >= -limit).astype(np.uint8) + (laplacian > limit)
        shapes.append((third * 2 + (g > 2 * g.mean())) * 2 + (d > 2 * d.mean()))
        ratios *= 5
        for k in range(1, 5):
            ratios += d > math.tan(k * math.pi / 10) * g
    pairs = [_shares(shapes[i] * 12 + shapes[i + 1], 144) for i in range(2)]
    return np.concatenate([*pairs, _shares(ratios, 125)])


def _bif(image: Pixels) -> Pixels:
    values, column = _standard(image), np.zeros(image.shape, np.intp)
    for sigma in (1, 2, 4, 8):
        g, laplacian, d = _invariants(values, sigma, 4)
        scores = 2 * g, laplacian, -laplacian, (d + laplacian) / 2**0.5, (d - laplacian) / 2**0.5, d
        column = 6 * column + np.argmax(scores, axis=0)
    return _shares(column, 1296)


PEERS = {"jslqp": (_jslqp, 30), "jslqp-ternary": (_ternary, 3), "letrist": (_letrist, 3), "bif": (_bif, 3)}
