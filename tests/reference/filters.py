"""The filter descriptors from their equations, in float64, with whole 2-D kernels and arctangents."""

import math

import numpy as np
from scipy import ndimage, signal

from tests.reference import rings


def standard(image):
    image = np.asarray(image, float)
    return (image - image.mean()) / image.std()


def derivatives(image, sigma, radius, padding="edge"):
    """The smoothed image, and Ix, Iy, Ixx, Ixy and Iyy, times sigma for each order."""
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1] / sigma
    bell = np.exp(-(x**2 + y**2) / 2)
    padded = np.pad(np.asarray(image, float), radius, padding)
    shapes = 1, -x, -y, x**2 - 1, x * y, y**2 - 1
    return [signal.convolve(padded, shape * bell / bell.sum(), "valid") for shape in shapes]


def invariants(image, sigma, cutoff):
    """The gradient, the Laplacian, the difference of the curvatures, and along-minus-across curvature."""
    _, x, y, xx, xy, yy = derivatives(image, sigma, math.ceil(cutoff * sigma))
    along = x * x * xx + 2 * x * y * xy + y * y * yy
    across = y * y * xx - 2 * x * y * xy + x * x * yy
    return np.hypot(x, y), xx + yy, np.hypot(xx - yy, 2 * xy), along - across


def histogram(*variables):
    maps, sizes = zip(*variables, strict=True)
    counts = np.zeros(sizes)
    np.add.at(counts, tuple(np.asarray(values, int) for values in maps), 1)
    return counts.ravel() / counts.sum()


def ternary(image, sigmas, tau, support):
    maps = [np.hypot(*derivatives(standard(image), s, support // 2, "constant")[1:3]) for s in sigmas]
    digits = [np.select([r > (1 + tau) * r.mean(), r < (1 - tau) * r.mean()], [2, 0], 1) for r in maps]
    return sum(digit * 3**i for i, digit in enumerate(digits)), maps


def jslqp_ternary(image, sigmas=(1, 2, 4), tau=0.4, support=25):
    return histogram((ternary(image, sigmas, tau, support)[0][2:-2, 2:-2], 3 ** len(sigmas)))


def jslqp(image, sigmas=(1, 2, 4), tau=0.4, support=25, ring=(16, 2), gradient=3):
    levels, maps = ternary(image, sigmas, tau, support)
    levels = rings.crop(levels, rings.reach(ring)), 3 ** len(sigmas)
    codes = [rings.coded(rings.signs(source, ring)) for source in (image, maps[gradient - 1])]
    return np.concatenate([histogram(levels, code) for code in codes])


def bins(values, n):
    return np.minimum(values * n, n - 1).astype(int), n


def shape_and_strength(g, laplacian, d):
    shape = 0.5 - np.arctan2(-laplacian, d) / np.pi
    return [bins(shape, 3), (g > 2 * g.mean(), 2), (d > 2 * d.mean(), 2)]


def label(g, laplacian, d):
    lines = (d + laplacian) / 2**0.5, (d - laplacian) / 2**0.5
    return np.argmax([2 * g, laplacian, -laplacian, *lines, d], axis=0), 6


def letrist(image, sigmas=(1, 2, 4)):
    jets = [invariants(standard(image), sigma, 3)[:3] for sigma in sigmas]
    shapes = [shape_and_strength(*jet) for jet in jets]
    ratios = [bins(2 / np.pi * np.arctan2(d, g), 5) for g, _, d in jets]
    pairs = [histogram(*shapes[i], *shapes[i + 1]) for i in range(len(sigmas) - 1)]
    return np.concatenate([*pairs, histogram(*ratios)])


def bif(image, sigmas=(1, 2, 4, 8)):
    return histogram(*(label(*invariants(standard(image), sigma, 4)[:3]) for sigma in sigmas))


def robust(image):
    """Of an image that needs no repair."""
    jets = [invariants(standard(image), sigma, 3) for sigma in (1.1, 2.2, 4.4)]
    fine, middle, coarse = ([*shape_and_strength(*jet[:3]), (jet[3] > 0, 2)] for jet in jets)
    contrast = invariants(image, 2.2, 3)[0] / abs(np.mean(image, dtype=float))
    return np.concatenate(
        [
            histogram(*fine, *middle),
            histogram(*middle, *coarse),
            0.5 * histogram(*(label(*jet[:3]) for jet in jets)),
            0.04 * histogram((np.digitize(contrast, [0.005, 0.01, 0.02, 0.04, 0.08, 0.16]), 7)),
            0.1 * speck_votes(standard(image)),
        ]
    )


def robust_colour(rgb):
    """The three blocks that colour adds."""
    red, green, blue = (derivatives(rgb[..., i], 2.2, 7)[0] for i in range(3))
    total = red + green + blue
    axes = (red - green) / total, (red + green - 2 * blue) / total / 3**0.5
    cuts = [-0.32, -0.16, -0.08, -0.04, -0.02, 0.02, 0.04, 0.08, 0.16, 0.32]
    chroma = histogram(*((np.digitize(axis, cuts), 11) for axis in axes))
    rising = [np.sum(np.multiply(slopes(axis), slopes(total)), axis=0) > 0 for axis in axes]
    shading = histogram(*((bit, 2) for bit in rising))
    speed = np.sqrt(np.sum(np.square([slopes(axis) for axis in axes]), axis=(0, 1)))
    variation = histogram((np.digitize(speed, [0.00025, 0.0005, 0.001, 0.002, 0.004, 0.008]), 7))
    return np.concatenate([0.002 * chroma, 0.04 * shading, 0.02 * variation])


def slopes(values):
    return [each[1:-1, 1:-1] for each in np.gradient(np.pad(values, 1, "edge"))]


def surroundings(values, valid):
    """For each valid pixel off the edge: its place, its neighbours, and the means of opposite ones."""
    for y, x in np.argwhere(valid[1:-1, 1:-1]) + 1:
        around = np.delete(values[y - 1 : y + 2, x - 1 : x + 2], 4)
        yield y, x, around, (around + around[::-1]) / 2


def specks(values, valid, least):
    dark = bright = 0
    for y, x, around, predictions in surroundings(values, valid):
        tests = (around, np.ptp(around) + 1), (predictions, 3 * np.ptp(predictions) + least)
        dark += any(values[y, x] < near.min() - margin for near, margin in tests)
        bright += any(values[y, x] > near.max() + margin for near, margin in tests)
    return dark, bright


def speck_votes(values):
    valid = np.ones(values.shape, bool)
    pixels, *_, roughness = census(values, valid)
    counts = np.array(specks(values, valid, max(2 * roughness / pixels, 0.25)))
    shares = np.log(np.maximum((counts - 1) / pixels, 1e-9))
    levels = np.log([0.0004, 0.0016, 0.0064, 0.0256, 0.1024])
    return np.outer(*np.transpose([np.interp(shares, levels, one) for one in np.eye(5)])).ravel()


def census(values, valid):
    """Pixels, blacks, whites, black-and-white pairs, spikes and roughness, away from the edge."""
    black, white, counts = values.min(), values.max(), np.zeros(6)
    for y, x, around, predictions in surroundings(values, valid):
        centre = values[y, x]
        pairs = sum({centre, other} == {black, white} for other in (values[y, x + 1], values[y + 1, x]))
        gap = max(centre - around.max(), around.min() - centre)
        counts += 1, centre == black, centre == white, pairs, gap > np.ptp(around) + 1, np.ptp(predictions)
    return counts


def interpolated(values, known):
    estimate = np.zeros(values.shape)
    for sigma in (2, 1, 0.7, 0.7):
        errors, weights = (
            ndimage.gaussian_filter(m, sigma, mode="constant", radius=math.ceil(3 * sigma))
            for m in (known * (values - estimate), known * 1.0)
        )
        estimate += errors / weights
    return np.where(known, values, estimate)
