"""Per-pixel classes of a Gaussian jet, as uint8. Angles are binned by comparing with tangents of the cuts."""

import math

import numpy as np

from texpipe.kernels.gaussian import Jet, Map
from texpipe.kernels.lanes import callee, sweep
from texpipe.pixels import Pixels

Real = np.float32

_SHAPE_CUT = np.float32(math.tan(math.pi / 6))
_RATIO_CUTS = tuple(np.float32(math.tan(k * math.pi / 10)) for k in range(1, 5))
_ROOT_HALF = np.float32(math.sqrt(0.5))
# A cut-off Gaussian leaves flat ground a small Laplacian. Beside it, anything this much smaller is rounding.
_ROUNDING = np.float32(1e-4)


def ternary_codes(values: Map, low: float, high: float) -> Pixels:
    """0 below `low`, 2 above `high`, else 1."""
    codes: Pixels = np.add((values >= low).view(np.uint8), (values > high).view(np.uint8))
    return codes


def shape_codes(jet: Jet, gradient_cut: float, anisotropy_cut: float) -> Pixels:
    """4 × the third of the shape index's range + 2 × (gradient > its cut) + (anisotropy > its cut)."""
    out = np.empty(jet.gradient.shape, np.uint8)
    _shapes(*_flat(jet), np.float32(gradient_cut), np.float32(anisotropy_cut), out.ravel())
    return out


def ratio_codes(jet: Jet) -> Pixels:
    """The fifth of a right angle in which atan(anisotropy / gradient) lies; 0 on flat ground."""
    out = np.empty(jet.gradient.shape, np.uint8)
    _ratios(*_flat(jet), out.ravel())
    return out


def feature_labels(jet: Jet) -> Pixels:
    """0 to 5 for slope, dark blob, light blob, dark line, light line and saddle; ties go to the lower."""
    out = np.empty(jet.gradient.shape, np.uint8)
    _labels(*_flat(jet), out.ravel())
    return out


def aligned_shapes_and_labels(jet: Jet, gradient_cut: float, anisotropy_cut: float) -> tuple[Pixels, Pixels]:
    """2 × `shape_codes` + k, and `feature_labels`, from one reading of the jet.

    k is 1 where the image curves upwards more along its gradient than across it.
    """
    shapes, labels = np.empty((2, *jet.gradient.shape), np.uint8)
    cuts = np.float32(gradient_cut), np.float32(anisotropy_cut)
    _aligned_shapes_and_labels(*_flat(jet), jet.alignment.ravel(), *cuts, shapes.ravel(), labels.ravel())
    return shapes, labels


def _flat(jet: Jet) -> tuple[Map, Map, Map]:
    return jet.gradient.ravel(), jet.laplacian.ravel(), jet.anisotropy.ravel()


@callee
def _shape(g: Real, laplacian: Real, d: Real, g_cut: Real, d_cut: Real) -> int:
    limit = _SHAPE_CUT * d
    return 4 * (int(laplacian >= -limit) + int(laplacian > limit)) + 2 * int(g > g_cut) + int(d > d_cut)


@callee
def _label(g: Real, laplacian: Real, d: Real) -> int:
    slope, blob, saddle = g + g, abs(laplacian), d
    line = (saddle + blob) * _ROOT_HALF
    best, light = max(slope, blob, line, saddle), int(laplacian < 0)
    return 0 if slope == best else 1 + light if blob == best else 3 + light if line == best else 5


@sweep
def _shapes(g: Map, laplacian: Map, d: Map, g_cut: Real, d_cut: Real, out: Pixels) -> None:
    for i in range(len(out)):
        out[i] = _shape(g[i], laplacian[i], d[i], g_cut, d_cut)


@sweep
def _ratios(g: Map, laplacian: Map, d: Map, out: Pixels) -> None:
    first, second, third, fourth = _RATIO_CUTS
    for i in range(len(out)):
        rise, run = d[i] - _ROUNDING * abs(laplacian[i]), g[i]
        out[i] = (rise > first * run) + (rise > second * run) + (rise > third * run) + (rise > fourth * run)


@sweep
def _labels(g: Map, laplacian: Map, d: Map, out: Pixels) -> None:
    for i in range(len(out)):
        out[i] = _label(g[i], laplacian[i], d[i])


@sweep
def _aligned_shapes_and_labels(
    g: Map, laplacian: Map, d: Map, alignment: Map, g_cut: Real, d_cut: Real, shapes: Pixels, labels: Pixels
) -> None:
    for i in range(len(shapes)):
        jet = g[i], laplacian[i], d[i]
        k = (alignment[i] > 0) & (g[i] > _ROUNDING * abs(laplacian[i]))
        shapes[i], labels[i] = 2 * _shape(*jet, g_cut, d_cut) + k, _label(*jet)
