"""The ring descriptors, slowly and from their definitions.

All arithmetic is float64, which is exact for 16-bit pixels and 15-bit weights. A ring is `(points, radius)`
or `"square"`.
"""

import math
from collections import Counter
from fractions import Fraction
from functools import cache

import numpy as np
from scipy import ndimage, special

THREE = ((8, 1), (16, 2), (24, 3))
SQUARE = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))


def reach(ring):
    return 1 if ring == "square" else math.ceil(ring[1])


def crop(image, margin, down=0, right=0):
    height, width = image.shape
    return image[margin + down : height - margin + down, margin + right : width - margin + right].astype(
        float
    )


def samples(image, ring, margin):
    """(points, rows, columns) neighbours of the pixels at least `margin` from the edge."""
    if ring == "square":
        return np.array([crop(image, margin, *offset) for offset in SQUARE])
    points, radius = ring
    angles = 2 * np.pi * np.arange(points) / points
    return np.array([bilinear(image, margin, -radius * np.sin(a), radius * np.cos(a)) for a in angles])


def bilinear(image, margin, y, x):
    """a + u(b - a) + v(c - a) + uv(a - b - c + d), from the innermost corner; u, v and uv to 15 bits."""
    y, x = round(y, 9), round(x, 9)
    near_y, near_x = math.trunc(y), math.trunc(x)
    far_y, far_x = near_y + int(np.sign(y - near_y)), near_x + int(np.sign(x - near_x))
    a, b, c, d = (crop(image, margin, i, j) for j in (near_x, far_x) for i in (near_y, far_y))
    u, v = abs(y - near_y), abs(x - near_x)
    u, v, uv = (round(share * 2**15) / 2**15 for share in (u, v, u * v))
    return a + u * (b - a) + v * (c - a) + max(uv, u + v - 1) * (a - b - c + d)


def text(bits):
    return "".join("1" if bit else "0" for bit in reversed(bits))


def is_uniform(word):
    return sum(word[i] != word[i - 1] for i in range(len(word))) <= 2


def least_rotation(word):
    return min(word[i:] + word[:i] for i in range(len(word)))


@cache
def classes(points, mapping):
    if mapping == "u2":
        runs = ["1" * ones + "0" * (points - ones) for ones in range(points + 1)]
        words = {run[i:] + run[:i] for run in runs for i in range(points)}
    else:
        words = {least_rotation(format(value, f"0{points}b")) for value in range(2**points)}
    return {word: index for index, word in enumerate(sorted(words))}


def size(points, mapping):
    if mapping in ("ri", "u2"):
        return len(classes(points, mapping)) + (mapping == "u2")
    return {"none": 2**points, "riu2": points + 2, "ones": points + 1}[mapping]


def code(word, mapping):
    if mapping == "none":
        return int(word, 2)
    if mapping == "ri":
        return classes(len(word), "ri")[least_rotation(word)]
    if mapping == "u2":
        return classes(len(word), "u2").get(word, size(len(word), "u2") - 1)
    return word.count("1") if mapping == "ones" or is_uniform(word) else len(word) + 1


def coded(bits, mapping="riu2"):
    """A variable of a histogram: its map and its number of values."""
    words = [text(pixel) for pixel in bits.reshape(len(bits), -1).T.tolist()]
    return np.reshape([code(word, mapping) for word in words], bits.shape[1:]), size(len(bits), mapping)


def histogram(*variables):
    counts = np.zeros([n for _, n in variables])
    np.add.at(counts, tuple(values.astype(int) for values, _ in variables), 1)
    return counts.ravel() / counts.sum()


def at_least_mean(values, population):
    return values * population.size >= math.fsum(population.ravel().tolist())


def pyramid(image, rings, levels):
    largest = max(rings, key=lambda ring: (1, 8) if ring == "square" else ring[::-1])
    yield from ((image, ring) for ring in rings)
    for level in range(1, levels + 1):
        yield image[:: 2**level, :: 2**level], largest


def signs(image, ring):
    return samples(image, ring, reach(ring)) >= crop(image, reach(ring))


def magnitudes(image, ring):
    distances = abs(samples(image, ring, reach(ring)) - crop(image, reach(ring)))
    return at_least_mean(distances, distances)


def lbp(image, rings=THREE, mapping="riu2", levels=0):
    return np.concatenate([histogram(coded(signs(*pair), mapping)) for pair in pyramid(image, rings, levels)])


def thresholded(image, ring, margin, thresholds, mapping, centre):
    variables = [(crop(image, margin) >= thresholds, 2)] if centre else []
    return [*variables, coded(samples(image, ring, margin) >= thresholds, mapping)]


def mbp(image, rings=THREE, mapping="riu2", levels=0, centre=False):
    parts = []
    for level, ring in pyramid(image, rings, levels):
        medians = crop(ndimage.median_filter(level, 3), reach(ring))
        parts.append(histogram(*thresholded(level, ring, reach(ring), medians, mapping, centre)))
    return np.concatenate(parts)


def adapt(image, y, x, max_window, alpha):
    """One pixel's threshold, window number, and whether the threshold is the median."""
    centre = Fraction(float(image[y, x]))
    for w in range(1, max_window // 2 + 1):
        window = np.sort(image[y - w : y + w + 1, x - w : x + w + 1], axis=None).astype(float)
        slack = Fraction(str(alpha)) * Fraction(abs(window - float(centre)).sum()) / len(window)
        low, median, high = (Fraction(window[i]) for i in (0, len(window) // 2, -1))
        if low + slack < median < high - slack:
            break
    keeps_centre = low + slack < centre < high - slack
    return float(centre if keeps_centre else median), w - 1, not keeps_centre


def adaptive(image, margin, max_window, alpha):
    rows, columns = (range(margin, side - margin) for side in image.shape)
    return np.moveaxis([[adapt(image, y, x, max_window, alpha) for x in columns] for y in rows], -1, 0)


def ambp(image, rings=THREE, mapping="riu2", levels=1, centre=False, joint="w+g", alpha=1.1, max_window=5):
    parts = []
    for level, ring in pyramid(image, rings, levels):
        margin = max(reach(ring), max_window // 2)
        thresholds, windows, _ = adaptive(level, margin, max_window, alpha)
        variables = thresholded(level, ring, margin, thresholds, mapping, centre)
        if "w" in joint:
            variables.append((windows, max_window // 2))
        if "g" in joint:
            variables.append((at_least_mean(crop(level, margin), image), 2))
        parts.append(histogram(*variables))
    return np.concatenate(parts)


def ltp(image, rings=THREE, threshold=0.25):
    least = threshold * image.astype(float).std() * (1 - 1e-12)
    differences = [samples(image, ring, reach(ring)) - crop(image, reach(ring)) for ring in rings]
    return np.concatenate([histogram(coded(side * d >= least)) for d in differences for side in (1, -1)])


def clbp(image, rings=THREE, joint="s/m/c", mappings=("riu2",)):
    parts = []
    for mapping in mappings:
        for ring in rings:
            variables = {
                "s": coded(signs(image, ring), mapping),
                "m": coded(magnitudes(image, ring), mapping),
                "c": (at_least_mean(crop(image, reach(ring)), image), 2),
            }
            parts.append(histogram(*(variables[letter] for letter in joint.split("/"))))
    return np.concatenate(parts)


def plbp(image, rings=THREE, levels=2):
    parts, image = [], image.astype(float)
    for _ in range(levels + 1):
        parts.append(lbp(image, rings))
        binomial = np.array([1, 4, 6, 4, 1]) / 16
        image = ndimage.correlate(image, np.outer(binomial, binomial), mode="nearest")[::2, ::2]
    return np.concatenate(parts)


def mrelbp(image):
    parts, centre = [], ndimage.median_filter(image, 3, mode="reflect")
    inner = centre
    for radius in (2, 4, 6, 8):
        outer = ndimage.median_filter(image, radius + 1, mode="reflect")
        ring = samples(outer, (8, radius), radius)
        intensity, radial = ring >= ring.mean(axis=0), ring >= samples(inner, (8, radius - 2), radius)
        parts.append(
            histogram(coded(intensity), coded(radial), (at_least_mean(crop(centre, radius), centre), 2))
        )
        inner = outer
    return np.concatenate(parts)


def variances(image, ring):
    return samples(image, ring, reach(ring)).var(axis=0) / image.astype(float).var()


def lbp_var(image, all_cuts, rings=THREE):
    parts = []
    for ring, cuts in zip(rings, all_cuts, strict=True):
        levels = np.searchsorted(cuts * (1 + 1e-9), variances(image, ring))
        parts.append(histogram(coded(signs(image, ring)), (levels, len(cuts) + 1)))
    return np.concatenate(parts)


def ranked(bits):
    """(pattern, count) of the `ri` patterns, commonest and then lowest first."""
    counts = Counter(least_rotation(text(pixel)) for pixel in bits.reshape(len(bits), -1).T.tolist())
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def dominant(bits, coverage):
    kept, covered = set(), 0
    for pattern, count in ranked(bits):
        if covered < Fraction(str(coverage)) * bits[0].size:
            kept.add(pattern)
            covered += count
    return kept


def dlbp(image, training, ring, coverage=0.8):
    kept = math.ceil(np.mean([len(dominant(signs(other, ring), coverage)) for other in training]))
    counts = [count for _, count in ranked(signs(image, ring))]
    return np.array([*counts, *[0] * kept][:kept]) / sum(counts)


def gabor_energies(image):
    standard, energies = (image - image.mean()) / image.std(), []
    for frequency in 0.25 / 2 ** (np.array([6, 4, 2, 0]) / 3):
        radius = round(1.5 / frequency)
        distance = np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1])
        envelope = np.exp(-2 * (distance * frequency) ** 2)
        envelope /= envelope.sum()
        gabor = envelope * special.j0(2 * np.pi * frequency * distance)
        energies.append(
            abs(ndimage.correlate(standard, gabor - gabor.sum() * envelope, mode="nearest")).mean()
        )
    return np.array(energies) / sum(energies)


def dis_clbp(image, training, labels, rings=THREE, coverage=0.9):
    features = []
    for ring in rings:
        for bits in (signs, magnitudes):
            sets = [dominant(bits(other, ring), coverage) for other in training]
            by_class = [
                [s for s, other in zip(sets, labels, strict=True) if other == label] for label in labels
            ]
            selected = sorted(set.union(*(set.intersection(*group) for group in by_class)))
            counts = [dict(ranked(bits(other, ring))) for other in (image, *training)]
            for pattern in selected:
                own, *seen = (c.get(pattern, 0) / sum(c.values()) for c in counts)
                features.append(max(own - min(seen), 0) / (max(seen) - min(seen) or 1))
    return np.array(features)
