"""Joint adaptive median binary patterns.

The window around a pixel grows from 3x3 until its median is no outlier, Zmin + αΨ < Zmed < Zmax - αΨ, where
Ψ is the window's mean absolute difference from the centre. The threshold is the centre if that passes the
same test, and else the median. The histogram is joint with the window's size, W, and with Γ: whether the
pixel reaches the mean of the original image.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.descriptors.base import Codes, histograms
from texpipe.descriptors.patterns.mbp import Mbp
from texpipe.descriptors.patterns.rings import at_least, whole_image_mean
from texpipe.descriptors.tile import Tile
from texpipe.errors import InputError
from texpipe.kernels.histograms import joint
from texpipe.kernels.order import adaptive_thresholds
from texpipe.kernels.sampling import Ring

MAX_WINDOW = 31
MAX_ALPHA = 1000


@dataclass(frozen=True, kw_only=True)
class Ambp(Mbp):
    name = "ambp"
    summary = "Joint adaptive median binary patterns"
    citation = "Hafiane, Palaniappan and Seetharaman, Pattern Recognition 48, 2015"
    revision = 1

    levels: int = 1
    joint: Literal["none", "w", "w+g"] = "w+g"
    alpha: float = 1.1
    max_window: int = 5

    def __post_init__(self) -> None:
        if not (3 <= self.max_window <= MAX_WINDOW and self.max_window % 2):
            raise InputError(
                f"max_window={self.max_window}: expected an odd side from 3 to {MAX_WINDOW}, such as 5"
            )
        if not 0 <= self.alpha <= MAX_ALPHA:
            raise InputError(f"alpha={self.alpha}: expected 0 to {MAX_ALPHA}, as in alpha=1.1")
        super().__post_init__()

    def codes(self, tile: Tile) -> Iterator[Codes]:
        mean = whole_image_mean(tile) if self.joint == "w+g" else 0
        for level, rings in self.pyramid(tile):
            thresholds, windows, _ = adaptive_thresholds(level.pixels, self.n_windows, self._alpha)
            context = [] if self.joint == "none" else [(windows, self.n_windows)]
            if self.joint == "w+g":
                context = [(joint(*context, (at_least(level, mean), 2)), 2 * self.n_windows)]
            for ring in rings:
                yield self.thresholded(level, ring, thresholds, *context)

    def choices(self, image: ArrayLike, mask: ArrayLike | None = None) -> NDArray[np.int64]:
        """How many pixels of the full-size image chose each window and threshold.

        Row 0 is the 3x3 window, row 1 the 5x5, and so on. Column 0 is the centre and column 1 the median.
        """
        counts = np.zeros(2 * self.n_windows)
        for tile in self.tiles(image, mask):
            _, windows, is_median = adaptive_thresholds(tile.pixels, self.n_windows, self._alpha)
            choice = joint((windows, self.n_windows), (is_median, 2))
            counts += histograms([Codes(choice, tile.area(self.n_windows, self.n_windows))], [counts.size])
        return counts.astype(np.int64).reshape(-1, 2)

    @property
    def n_windows(self) -> int:
        """The number of window sizes, which is also the reach of the largest."""
        return self.max_window // 2

    def margin(self, ring: Ring) -> int:
        return max(ring.reach, self.n_windows)

    def axes(self, ring: Ring) -> dict[str, int]:
        window = {} if self.joint == "none" else {"window": self.n_windows}
        return super().axes(ring) | window | ({"bright": 2} if self.joint == "w+g" else {})

    @cached_property
    def _alpha(self) -> Fraction:
        # 1.1 means 11/10, not the nearest float, so that the strict inequalities are exact.
        return Fraction(self.alpha).limit_denominator(10**5)
