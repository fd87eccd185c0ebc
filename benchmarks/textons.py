"""Filter-bank and texton descriptors beside SciPy and scikit-learn.

The peers work in float32, filter by FFT with the filters' spectra made beforehand, and assign textons with
`KMeans.predict`, from the same dictionary: 10 textons for each of 24 classes.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, special
from skimage.feature import local_binary_pattern
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from benchmarks.timing import Row, best_seconds, texture
from tests.reference.textons import circle_spectra, gabor_filters, mr8_filters
from texpipe import descriptor
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.textons.filter_banks import harmonics
from texpipe.descriptors.textons.histograms import Textons
from texpipe.kernels.circular_gabor import FREQUENCIES, REACH
from texpipe.pixels import Pixels

Shape = tuple[int, ...]
Peer = Callable[[Pixels], Pixels]


def measure() -> Iterator[Row]:
    peers: dict[str, tuple[str, Callable[[Shape], Peer]]] = {
        "gabor": ("SciPy FFT", _gabor),
        "dns-lbp": ("SciPy box filters + scikit-image", lambda _: _dns_lbp),
        "dlbp-ngf": ("SciPy FFT + scikit-image", lambda shape: _dlbp_ngf(shape, described.n_bins - 4)),
        "vz-mr8": ("SciPy FFT + scikit-learn", _mr8),
        "vz-joint": ("NumPy + scikit-learn", lambda _: _aligned_patches),
        "vz-joint:aligned=false": ("NumPy + scikit-learn", lambda _: partial(_patches, size=7)),
        "random-projections": ("NumPy + scikit-learn", _projected_patches),
    }
    for spec, (name, prepare) in peers.items():
        described = descriptor(spec)
        if isinstance(described, Fitted):
            described = described.fit(np.split(texture(128, 24 * 128), 24, axis=1), range(24))
        for image in (texture(128, 128), texture(200, 200), texture(480, 640)):
            peer = prepare(image.shape)
            if isinstance(described, Textons):
                peer = _with_textons(peer, described.learned["textons"])
            # A peer that computed something else would make the comparison meaningless.
            assert np.abs(peer(image) - described.describe(image)).sum() < 0.05, spec
            with threadpool_limits(1):
                ours = best_seconds(partial(described.describe, image))
                theirs = best_seconds(partial(peer, image))
            yield Row(f"`{spec}`, {image.shape[1]}x{image.shape[0]} uint8", name, ours, theirs, 3)


def _standardised(image: Pixels) -> Pixels:
    values = image.astype(np.float32)
    return (values - values.mean()) / values.std()


def _gabor(shape: Shape) -> Peer:
    filters, scales = list(gabor_filters()), []
    for start in range(0, 24, 6):
        bank = np.array(filters[start : start + 6], np.complex64)
        radius = bank.shape[1] // 2
        size = [fft.next_fast_len(side + radius) for side in shape]
        scales.append((radius, size, fft.fft2(bank, size)))

    def describe(image: Pixels) -> Pixels:
        values, means = _standardised(image), []
        for radius, size, spectra in scales:
            spectrum = fft.fft2(values, size)
            for own in spectra:
                response = fft.ifft2(spectrum * own, overwrite_x=True)[radius:, radius:]
                means.append(np.abs(response[: shape[0], : shape[1]]).mean())
        return np.array(means) / sum(means)

    return describe


def _dns_lbp(image: Pixels) -> Pixels:
    values, distances = _standardised(image), np.zeros((21, 21))
    height, width = image.shape[0] - 10, image.shape[1] - 10
    for dy in range(-10, 1):
        for dx in range(-10, 11):
            if 0 < np.hypot(dy, dx) < 11:
                y, x = 5 - dy // 2, 5 - dx // 2
                difference = values[y:, x:][:height, :width] - values[y + dy :, x + dx :][:height, :width]
                squares = ndimage.uniform_filter(difference * difference, 13)[6:-6, 6:-6]
                distances[dy + 10, dx + 10] = np.sqrt(np.abs(squares)).mean()
    codes = local_binary_pattern(image, 24, 3, "uniform")[3:-3, 3:-3].astype(np.uint8).ravel()
    return np.concatenate([np.bincount(codes, minlength=26) / codes.size, circle_spectra(distances)])


def _dlbp_ngf(shape: Shape, kept: int) -> Peer:
    size = [fft.next_fast_len(side + 2 * REACH, real=True) for side in shape]
    cycles = np.multiply.outer(FREQUENCIES, np.hypot(*np.ogrid[-REACH : REACH + 1, -REACH : REACH + 1]))
    bells, waves = np.exp(-2 * cycles**2), special.j0(2 * np.pi * cycles)
    bells /= bells.sum(axis=(1, 2), keepdims=True)
    filters = bells * (waves - (bells * waves).sum(axis=(1, 2), keepdims=True))
    spectra = fft.rfft2(filters.astype(np.float32), size)

    def describe(image: Pixels) -> Pixels:
        codes = local_binary_pattern(image, 16, 2, "ror")[2:-2, 2:-2].astype(np.uint16).ravel()
        shares = np.sort(np.bincount(codes))[::-1][:kept] / codes.size
        spectrum = fft.rfft2(np.pad(_standardised(image), REACH, "edge"), size)
        maps = (fft.irfft2(spectrum * own, size)[2 * REACH :, 2 * REACH :] for own in spectra)
        means = np.array([np.abs(each[: shape[0], : shape[1]]).mean() for each in maps])
        return np.concatenate([shares, means / means.sum()])

    return describe


def _mr8(shape: Shape) -> Peer:
    size = [fft.next_fast_len(side, real=True) for side in shape]
    spectra = fft.rfft2(mr8_filters().astype(np.float32), size)

    def measurements(image: Pixels) -> Pixels:
        spectrum = fft.rfft2(_standardised(image), size)
        maps = [fft.irfft2(spectrum * own, size)[48 : shape[0], 48 : shape[1]] for own in spectra]
        strongest = [np.abs(maps[start : start + 6]).max(axis=0) for start in range(0, 36, 6)]
        return np.stack([*strongest, *maps[36:]], axis=-1).reshape(-1, 8)

    return measurements


def _patches(image: Pixels, size: int) -> Pixels:
    return sliding_window_view(_standardised(image), (size, size)).reshape(-1, size * size)


def _aligned_patches(image: Pixels) -> Pixels:
    weights, orders = harmonics(3)
    coefficients = (_patches(image, 7) @ weights.T).view(np.complex64)
    back = coefficients[:, -1].conj() / np.maximum(np.abs(coefficients[:, -1]), 1e-12)
    powers = np.vander(back, orders.max() + 1, increasing=True).astype(np.complex64)
    return np.multiply(coefficients[:, :-1], powers[:, orders[:-1]], order="C").view(np.float32)


def _projected_patches(_: Shape) -> Peer:
    matrix = (np.random.RandomState(0).standard_normal((40, 121)).T / np.sqrt(40)).astype(np.float32)
    return lambda image: _patches(image, 11) @ matrix


def _with_textons(measurements: Peer, textons: Pixels) -> Peer:
    with threadpool_limits(1):  # `predict` keeps the number of threads that `fit` had
        model = KMeans(len(textons), init=textons, n_init=1, max_iter=1).fit(textons)

    def describe(image: Pixels) -> Pixels:
        vectors = measurements(image)
        lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)
        vectors *= (np.log1p(lengths / 0.03) / lengths)[:, None]
        return np.bincount(model.predict(vectors), minlength=len(textons)) / len(vectors)

    return describe
