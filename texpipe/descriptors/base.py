"""What every descriptor is: parameters, a layout of bins, and counts that add up over tiles."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe import specs
from texpipe.descriptors.tile import Area, Sums, Tile
from texpipe.errors import ImageError, InputError
from texpipe.pixels import Box, Pixels, to_grey


class Block(NamedTuple):
    """One histogram of a concatenation. `axes` are its joint variables, slowest first, with their sizes."""

    name: str
    axes: Mapping[str, int]

    @property
    def n_bins(self) -> int:
        return math.prod(self.axes.values())


class Codes(NamedTuple):
    """Each pixel's bin within one block, in a map of its tile's shape. Only `area` is meaningful."""

    values: Pixels
    area: Area


@dataclass(frozen=True, kw_only=True)
class Descriptor:
    """A subclass gives `blocks`, `halo`, `min_size` and `codes`; its fields are the spec's parameters."""

    name: ClassVar[str]
    summary: ClassVar[str]
    citation: ClassVar[str]
    revision: ClassVar[int]  # raised whenever the same spec would give other numbers
    metric: ClassVar[str] = "chi2"
    reconstruction: ClassVar[bool] = False  # built from an outline, without the paper at hand

    prefilter: Literal["none", "median3"] = "none"
    channels: int = 1  # above 1: describe that many channels separately and concatenate

    def __post_init__(self) -> None:
        if self.channels < 1:
            raise InputError(f"channels={self.channels}: expected the number of channels, as in channels=3")

    @property
    def blocks(self) -> tuple[Block, ...]:
        """The histograms of one channel."""
        raise NotImplementedError

    @property
    def halo(self) -> int:
        """How far from a pixel, in pixels of the image, its code can look."""
        raise NotImplementedError

    @property
    def min_size(self) -> int:
        """The shortest side of an image that leaves every block a pixel."""
        raise NotImplementedError

    @property
    def alignment(self) -> int:
        """Tiles start at multiples of this, so that subsampling keeps its phase."""
        return 1

    @property
    def uses_colour(self) -> bool:
        """Whether `codes` takes (height, width, 3) pixels."""
        return False

    def codes(self, tile: Tile) -> Iterator[Codes]:
        """One map for each block."""
        raise NotImplementedError

    def tally(self, tile: Tile) -> Sums:
        """Sums over one channel of a tile. A descriptor that is no histogram overrides this and `finish`."""
        maps = zip(self.blocks, self.codes(tile), strict=True)
        return np.concatenate(
            [np.bincount(c.area.of(c.values).ravel(), minlength=b.n_bins) for b, c in maps], dtype=np.float64
        )

    def finish(self, sums: Sums) -> Sums:
        """One channel's features from its whole-image `tally`: each block L1-normalised."""
        parts = np.split(sums, np.cumsum([block.n_bins for block in self.blocks])[:-1])
        if not all(part.any() for part in parts):
            raise ImageError("no valid pixel has its whole support inside the mask")
        return np.concatenate([part / part.sum() for part in parts])

    @cached_property
    def spec(self) -> str:
        """The canonical spec, with every default spelled out."""
        return specs.join(self.name, specs.spell(self))

    @cached_property
    def n_bins(self) -> int:
        return self.channels * sum(block.n_bins for block in self.blocks)

    @property
    def keeps_channels(self) -> bool:
        """Whether images must reach this descriptor with their channels, not as grey."""
        return self.uses_colour or self.channels > 1

    @property
    def tile_halo(self) -> int:
        """The halo that a tile needs, prefilter included."""
        return self.halo + (self.prefilter != "none")

    def describe(self, image: ArrayLike, mask: ArrayLike | None = None) -> NDArray[np.float32]:
        """The float32 `(n_bins,)` features of an image; `mask` is true where pixels are valid."""
        return self.features(self.counts(image, mask))

    def counts(self, image: ArrayLike, mask: ArrayLike | None = None) -> Sums:
        """The raw counts behind `describe`."""
        return self.tile_counts(image, mask)

    def tile_counts(
        self,
        pixels: ArrayLike,
        mask: ArrayLike | None,
        core: Box | None = None,
        totals: Mapping[str, Sums] | None = None,
    ) -> Sums:
        """The counts of the `core` of a haloed tile, which add up to those of the image.

        Raises `TotalNeeded` until `totals` holds every whole-image statistic that the descriptor uses.
        """
        return np.concatenate([self.tally(tile) for tile in self.tiles(pixels, mask, core, totals)])

    def features(self, counts: Sums) -> NDArray[np.float32]:
        """Normalise the counts of a whole image."""
        return np.concatenate([self.finish(c) for c in np.split(counts, self.channels)], dtype=np.float32)

    def bin_labels(self) -> list[str]:
        """A name for each feature."""
        return [
            (f"channel{channel}/" if self.channels > 1 else "")
            + f"{block.name}/"
            + ",".join(f"{axis}={i}" for axis, i in zip(block.axes, index, strict=True))
            for channel in range(self.channels)
            for block in self.blocks
            for index in product(*map(range, block.axes.values()))
        ]

    def tiles(
        self,
        pixels: ArrayLike,
        mask: ArrayLike | None,
        core: Box | None = None,
        totals: Mapping[str, Sums] | None = None,
    ) -> Iterator[Tile]:
        """One prepared tile for each channel."""
        image: Pixels = np.asarray(pixels)
        valid = None if mask is None else np.asarray(mask, bool)
        if image.ndim == 3 and not self.keeps_channels:
            image = to_grey(image)
        whole = Tile(image, valid, core or Box(0, 0, *image.shape[:2]), totals)
        if self.channels == 1:
            yield replace(whole, pixels=np.ascontiguousarray(image))
        else:
            for channel in range(self.channels):
                yield replace(whole, pixels=np.ascontiguousarray(image[..., channel]), scope=f"{channel}/")
