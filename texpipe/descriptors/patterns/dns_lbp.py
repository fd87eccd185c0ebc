"""The dominant neighbourhood structure, a map of how patches differ with distance, beside LBP."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from texpipe.descriptors.base import Block, Codes, histograms
from texpipe.descriptors.patterns.rings import RingDescriptor, Rings
from texpipe.descriptors.standardise import standardised
from texpipe.descriptors.tile import Sums, Tile
from texpipe.errors import NothingValid
from texpipe.kernels.patch_distances import SIDE, distance_sums
from texpipe.kernels.rings import ring_codes
from texpipe.kernels.sampling import COLUMN, ONE, ROW, WEIGHT, Ring

SEARCH = 10  # the radius of the search window
ANGLES = 12  # in a half turn; the other half repeats them
_REACH = SIDE // 2 + SEARCH // 2  # a pair of patches is centred on the pixel


@dataclass(frozen=True, kw_only=True)
class DnsLbp(RingDescriptor):
    name = "dns-lbp"
    summary = "Dominant neighbourhood structure with LBP"
    citation = "Khellah, IEEE TIP 20, 2011"
    revision = 1
    reconstruction = True

    rings: Rings = Rings.parse("24x3")  # noqa: RUF009  (immutable)

    @property
    def blocks(self) -> tuple[Block, ...]:
        patterns = (Block(str(ring), {"code": ring.points + 2}) for ring in self.rings)
        return *patterns, Block("structure", {"circle": SEARCH, "harmonic": ANGLES // 2 + 1})

    @cached_property
    def reach(self) -> int:
        return max(_REACH, *(ring.reach for ring in self.rings))

    def tally(self, tile: Tile) -> Sums:
        """The LBP counts, the summed distances on each circle, and lastly the number of pixels."""
        codes = (Codes(ring_codes(tile.pixels, r, "riu2"), tile.area(r.reach, r.reach)) for r in self.rings)
        patterns = histograms(codes, [ring.points + 2 for ring in self.rings])
        area = tile.area(_REACH, _REACH)
        displacements, weights = _circles()
        sums = distance_sums(standardised(tile).values, area.mask(tile.pixels.shape), displacements)
        return np.concatenate([patterns, weights @ sums, [area.size]])

    def finish(self, sums: Sums) -> Sums:
        patterns, circles, pixels = np.split(sums, [-1 - SEARCH * ANGLES, -1])
        if not pixels:
            raise NothingValid
        # Turning the image shifts the values along each circle, which leaves their spectrum as it was.
        spectra = np.abs(np.fft.rfft((circles if circles.any() else circles + 1).reshape(SEARCH, ANGLES)))
        return super().finish(np.concatenate([patterns, spectra.ravel()]))


@cache
def _circles() -> tuple[NDArray[np.int64], Sums]:
    """The whole displacements that the circles touch, and each sample's bilinear weights on them."""
    taps = np.concatenate([Ring(2 * ANGLES, radius + 1.0).taps[:ANGLES] for radius in range(SEARCH)])
    sample, corner = np.nonzero(taps[..., WEIGHT])
    used = taps[sample, corner].astype(np.int64)
    displacements, column = np.unique(used[:, [ROW, COLUMN]], axis=0, return_inverse=True)
    weights = np.zeros((len(taps), len(displacements)))
    np.add.at(weights, (sample, column), used[:, WEIGHT] / ONE)
    return displacements, weights
