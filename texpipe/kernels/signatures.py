"""The spectra that tell one scene from another.

An image has two views of up to 32 x 32 cells: all of it, and its centre pixel for pixel. They lie side by
side in arrays 64 wide, so that one sweep serves both. Each view goes through these steps:

1. The mixed difference, which drops offsets, shading and straight edges along either axis.
2. Division by the local contrast, so that faint grain counts as much as a bold layout.
3. A tapered Fourier transform, of which only the phases are kept, so that a weave counts as the few
   frequencies that it is. Each frequency also keeps whether it is stronger than those around it, which
   no shift changes.
"""

import numpy as np

from texpipe.kernels.lanes import LANES, Array, Vector, callee, cast, load, maximum, store, sweep, where

CELLS = 32
BINS = 512  # 32 frequencies down by 16 across; the other half of a real spectrum says the same
WHOLE, CENTRE = 0, 1
_WIDE = 2 * CELLS
_SIZE = CELLS * _WIDE
_PLANE = _SIZE + 3 * _WIDE  # with room for the neighbours of the last row


def _taper(cells: int) -> Array:
    """A Tukey window over the differences of `cells` cells, in the middle of a view."""
    inward = np.minimum(np.arange(1, cells), np.arange(cells - 1, 0, -1)) / cells
    start = (CELLS - cells) // 2
    return np.pad(np.sin(np.pi / 2 * np.minimum(4 * inward, 1)) ** 2, (start, CELLS - start - len(inward)))


def waves(frequencies: Array, places: Array) -> Array:
    angles = 2 * np.pi / CELLS * np.outer(frequencies, places)
    return np.array([np.cos(angles), np.sin(angles)], np.float32)


_TAPERS = np.array([np.tile(_taper(max(cells, 1)), 2) for cells in range(CELLS + 1)], np.float32)
# Frequencies lie halfway between the usual ones, so that none is its own mirror image and lacks a phase.
_FOURIER = waves(np.arange(16) + 0.5, np.arange(CELLS)).reshape(CELLS, CELLS)


def sign(image: Array) -> tuple[float, int, int, Array]:
    """The mean grey level, how many cells of each view hold any detail, and a byte for each frequency.

    A byte has four bits for each view: the phase in eighths of a turn, and above them the strength.
    """
    height, width = image.shape
    flat = image.ravel() if width >= LANES else np.concatenate([image.ravel(), np.zeros(LANES, image.dtype)])
    # One allocation, made here because numba compiles its own slowly.
    work, codes = np.zeros((width + 2 * _WIDE) * _WIDE + 5 * _PLANE, np.float32), np.zeros(BINS, np.uint8)
    mean = _fill_views(flat, height, width, work)
    return mean, *_code(work, min(height, CELLS), min(width, CELLS), codes), codes


@sweep
def _fill_views(image: Array, height: int, width: int, work: Array) -> float:
    rows, columns = min(height, CELLS), min(width, CELLS)
    stride = max(width, LANES)
    views, turned = work, work[_PLANE:]
    strips = turned[(width + 1) * CELLS + LANES :]
    origin = np.float32(image[0])  # taken from every pixel, so that a flat image gives exact zeros
    _shrink(image, height, width, origin, strips, rows, stride)
    for x in range(width):
        line = turned[x * CELLS :]
        for y in range(CELLS):
            line[y] = strips[np.uint64(y * stride + x)]
    _shrink(turned, width, CELLS, np.float32(0), strips, columns, _WIDE)
    total = np.float32(0)
    for y in range(rows):
        pixels = image[((height - rows) // 2 + y) * width + (width - columns) // 2 :]
        line = views[((CELLS - rows) // 2 + y) * _WIDE + (CELLS - columns) // 2 :]
        for x in range(columns):
            line[x] = strips[np.uint64(x * _WIDE + y)]
            total += line[x]
        for x in range(columns):
            line[CELLS + x] = np.float32(pixels[x]) - origin
    return float(origin + total / (rows * columns))


@callee
def _shrink(
    lines: Array, height: int, width: int, origin: np.float32, out: Array, rows: int, stride: int
) -> None:
    """Average rows under a tent two cells wide. A box would alias, and lose a shift by half a cell."""
    cell = height / rows
    slope = np.float32(1 / cell)
    for row in range(rows):
        middle = (row + 0.5) * cell - 0.5
        first, end = max(int(middle - cell + 1), 0), min(int(middle + cell) + 1, height)
        for start in range(0, width, LANES):
            x, total, sums = max(min(start, width - LANES), 0), np.float32(0), cast(0, out)
            offset = np.float32(first - middle)
            for y in range(first, end):
                weight = np.float32(1) - abs(offset) * slope
                sums += (cast(load(lines, y * width + x), out) - origin) * weight
                total += weight
                offset += np.float32(1)
            store(out, row * stride + x, sums * (np.float32(1) / total))


@callee
def _size(values: Vector) -> Vector:
    return maximum(values, values * -1)


@sweep
def _code(work: Array, rows: int, columns: int, codes: Array) -> tuple[int, int]:
    """The views are the first plane of `work`, and its last four planes are zero."""
    mixed, sizes = work[len(work) - 4 * _PLANE :], work[len(work) - 3 * _PLANE :]
    even, spare = work[len(work) - 2 * _PLANE :], work[len(work) - _PLANE :]
    across = _TAPERS[columns]
    for start in range(0, _WIDE, LANES):
        total = count = cast(0, work)
        for y in range(CELLS):
            i = y * _WIDE + start
            a, b, c, d = load(work, i), load(work, i + 1), load(work, i + _WIDE), load(work, i + _WIDE + 1)
            value = (a - b) - (c - d)
            value = where(load(across, start) * _TAPERS[rows, y] > 0, value, cast(0, work))
            value = where(_size(value) > (_size(a) + _size(d)) * 1e-5, value, cast(0, work))  # not rounding
            store(mixed, i, value)
            store(sizes, i + _WIDE + 1, _size(value))
            total += _size(value)
            count += where(_size(value) > 0, 1, cast(0, work))
        store(spare, start, total)
        store(spare, _WIDE + start, count)
    whole, centre = _sum(spare, _WIDE), _sum(spare, _WIDE + CELLS)
    # A floor under the contrast, or the ripples that JPEG leaves on a flat patch would count as detail.
    for start in range(0, _WIDE, CELLS):
        floor = 0.2 * _sum(spare, start) / (rows * columns) + 1e-30
        for x in range(CELLS):
            spare[start + x] = floor
    for start in range(0, _WIDE, LANES):
        for y in range(CELLS):
            i, contrast = y * _WIDE + start, load(spare, start)
            for j in range(i, i + 3 * _WIDE, _WIDE):
                contrast += load(sizes, j) + load(sizes, j + 1) + load(sizes, j + 2)
            store(even, i, contrast)
            store(mixed, i, load(mixed, i) * load(across, start) * _TAPERS[rows, y])
    for i in range(_SIZE):
        even[i] = mixed[i] / even[i]
    _transform(even, spare)
    for y in range(CELLS):
        for x in range(CELLS):
            even[x * _WIDE + y] = spare[y * _WIDE + x]
            even[x * _WIDE + CELLS + y] = spare[y * _WIDE + CELLS + x]
    _transform(even, spare)
    for view in range(2):
        _quantise(spare[view * CELLS :], mixed, sizes, even, codes, 4 * view)
    return int(whole), int(centre)


@callee
def _sum(values: Array, start: int) -> float:
    total = 0.0
    for i in range(CELLS):
        total += values[start + i]
    return total


@callee
def _transform(values: Array, out: Array) -> None:
    """Each column's 16 cosine terms, then its 16 sine terms. At this size a product beats an FFT."""
    for start in range(0, _WIDE, LANES):
        for k in range(16):
            cosine = sine = cast(0, out)
            for y in range(CELLS):
                line = load(values, y * _WIDE + start)
                cosine += line * _FOURIER[k, y]
                sine += line * _FOURIER[16 + k, y]
            store(out, k * _WIDE + start, cosine)
            store(out, (16 + k) * _WIDE + start, sine)


@callee
def _quantise(terms: Array, real: Array, imaginary: Array, power: Array, codes: Array, shift: int) -> None:
    for k in range(16):
        cosines, sines = terms[k * _WIDE :], terms[(16 + k) * _WIDE :]
        above, below = (16 + k) * 16, (15 - k) * 16
        for x in range(16):
            real[above + x], imaginary[above + x] = cosines[x] - sines[16 + x], cosines[16 + x] + sines[x]
        for x in range(16):
            real[below + x], imaginary[below + x] = cosines[x] + sines[16 + x], cosines[16 + x] - sines[x]
    for i in range(BINS):
        power[32 + i] = real[i] * real[i] + imaginary[i] * imaginary[i]
    for i in range(32):
        power[i], power[BINS + 32 + i] = power[BINS + i], power[32 + i]
    for i in range(BINS):
        half = imaginary[i] < 0
        quarter = (real[i] < 0) != half
        eighth = (abs(imaginary[i]) > abs(real[i])) != quarter
        # Against the geometric mean of four neighbours, which cancels the texture's own slope. The factor
        # makes both answers equally likely.
        square = power[32 + i] * power[32 + i]
        strong = square * square > np.float32(2) * power[i] * power[30 + i] * power[34 + i] * power[64 + i]
        codes[i] |= np.uint8((8 * strong + 4 * half + 2 * quarter + eighth) << shift)
