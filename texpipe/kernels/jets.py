"""Per-pixel classes of a Gaussian jet, as uint8. Angles are binned by comparing with tangents of the cuts."""

import math

import numpy as np

from texpipe.kernels.gaussian import Jet, Map
from texpipe.kernels.lanes import sweep
from texpipe.pixels import Pixels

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


def alignment_bits(jet: Jet) -> Pixels:
    """1 where the image curves upwards more along its gradient than across it."""
    out = np.empty(jet.gradient.shape, np.uint8)
    _alignments(*_flat(jet)[:2], jet.alignment.ravel(), out.ravel())
    return out


def _flat(jet: Jet) -> tuple[Map, Map, Map]:
    return jet.gradient.ravel(), jet.laplacian.ravel(), jet.anisotropy.ravel()


@sweep
def _shapes(g: Map, laplacian: Map, d: Map, g_cut: np.float32, d_cut: np.float32, out: Pixels) -> None:
    for i in range(len(out)):
        limit = _SHAPE_CUT * d[i]
        third = (laplacian[i] >= -limit) + (laplacian[i] > limit)
        out[i] = 4 * third + 2 * (g[i] > g_cut) + (d[i] > d_cut)


@sweep
def _ratios(g: Map, laplacian: Map, d: Map, out: Pixels) -> None:
    first, second, third, fourth = _RATIO_CUTS
    for i in range(len(out)):
        rise, run = d[i] - _ROUNDING * abs(laplacian[i]), g[i]
        out[i] = (rise > first * run) + (rise > second * run) + (rise > third * run) + (rise > fourth * run)


@sweep
def _labels(g: Map, laplacian: Map, d: Map, out: Pixels) -> None:
    for i in range(len(out)):
        slope, blob, saddle = g[i] + g[i], abs(laplacian[i]), d[i]
        line = (saddle + blob) * _ROOT_HALF
        best, light = max(slope, blob, line, saddle), laplacian[i] < 0
        out[i] = 0 if slope == best else 1 + light if blob == best else 3 + light if line == best else 5


@sweep
def _alignments(g: Map, laplacian: Map, alignment: Map, out: Pixels) -> None:
    for i in range(len(out)):
        out[i] = (alignment[i] > 0) & (g[i] > _ROUNDING * abs(laplacian[i]))
