"""Gabor magnitudes, patch distances and texton histograms, straight from their definitions in float64."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import map_coordinates
from scipy.signal import correlate


def standardised(image):
    image = image.astype(float)
    return (image - image.mean()) / (image.std() or 1)


def gabor_filters():
    for frequency in (0.05, 0.1, 0.2, 0.4):
        sigma = 3 * np.sqrt(np.log(2) / 2) / np.pi / frequency
        radius = int(np.ceil(3 * sigma))
        y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
        envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2))
        for angle in np.arange(6) * np.pi / 6:
            wave = np.exp(2j * np.pi * frequency * (x * np.cos(angle) - y * np.sin(angle)))
            yield wave * envelope / envelope.sum()


def gabor(image):
    image = standardised(image)
    means = np.array([abs(correlate(image, f, "same", "fft")).mean() for f in gabor_filters()])
    return means / means.sum() if means.any() else np.full(24, 1 / 24)


def structure(image):
    """The block that dns-lbp adds to LBP."""
    patches = sliding_window_view(standardised(image), (13, 13))
    height, width = image.shape[0] - 22, image.shape[1] - 22

    def shifted(dy, dx):
        return patches[5 + dy : 5 + dy + height, 5 + dx : 5 + dx + width]

    distances = np.zeros((21, 21))
    for dy in range(-10, 11):
        for dx in range(-10, 11):
            difference = shifted(-(dy // 2), -(dx // 2)) - shifted(dy - dy // 2, dx - dx // 2)
            distances[dy + 10, dx + 10] = np.sqrt((difference**2).sum(axis=(2, 3))).mean()
    return circle_spectra(distances if distances.any() else distances + 1)


def circle_spectra(distances):
    radii, angles = np.arange(1, 11)[:, None], np.arange(12) * np.pi / 12
    at = [10 - radii * np.sin(angles), 10 + radii * np.cos(angles)]
    spectra = abs(np.fft.rfft(map_coordinates(distances, at, order=1, mode="nearest"))).ravel()
    return spectra / spectra.sum()


def mr8_filters():
    """Six orientations of edges at three scales, the same of bars, a Gaussian and a Laplacian."""
    y, x = np.mgrid[-24:25, -24:25]
    filters = []
    for order in (1, 2):
        for sigma in (1, 2, 4):
            for angle in np.arange(6) * np.pi / 6:
                u, v = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
                bell = np.exp(-(u**2) / (2 * sigma**2) - v**2 / (2 * (3 * sigma) ** 2))
                filters.append(bell * (u if order == 1 else u**2 - sigma**2))
    bell = np.exp(-(x**2 + y**2) / 200)
    filters = [f - f.mean() for f in [*filters, bell * (x**2 + y**2 - 200)]]
    filters.insert(36, bell)
    return np.array([f / abs(f).sum() for f in filters])


def mr8(image):
    responses = np.array([correlate(standardised(image), f, "valid").ravel() for f in mr8_filters()])
    return np.vstack([abs(responses[:36]).reshape(6, 6, -1).max(axis=1), responses[36:]]).T


def patches(image, size):
    return sliding_window_view(standardised(image), (size, size)).reshape(-1, size * size)


def projected_patches(image, size):
    rows = 2 * round(size * size / 6)
    return patches(image, size) @ np.random.RandomState(0).standard_normal((rows, size * size)).T / rows**0.5


def aligned_patches(image, size):
    """Ring samples, shifted along each ring by the gradient's angle. Distances match texpipe's vectors."""
    image, reach = standardised(image), size // 2
    y, x = (
        axis.reshape(-1, 1) for axis in np.mgrid[reach : len(image) - reach, reach : image.shape[1] - reach]
    )
    rings, gradient = [], 0
    for r in range(1, reach + 1):
        angles = np.arange(8 * r) * np.pi / (4 * r)
        rings.append(
            map_coordinates(image, [y - r * np.sin(angles), x + r * np.cos(angles)], order=1, mode="nearest")
        )
        gradient += r * (rings[-1] * np.exp(1j * angles)).mean(axis=1)
    turned = [image[y, x]]
    for ring in rings:
        spectrum = np.fft.rfft(ring)
        spectrum[:, -1] = 0  # the highest frequency has no phase to turn
        turned.append(
            np.fft.irfft(spectrum * np.exp(1j * np.outer(np.angle(gradient), np.arange(spectrum.shape[1]))))
        )
    return np.hstack(turned)


def weber(vectors):
    length = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    return vectors * np.log(1 + length / 0.03) / length


def nearest_textons(vectors, textons):
    return np.array([((vectors - texton) ** 2).sum(axis=1) for texton in textons]).argmin(axis=0)
