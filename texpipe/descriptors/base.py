"""What every descriptor is: parameters, a layout of bins, and counts that add up over tiles."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe import specs
from texpipe.descriptors.inputs import prepare
from texpipe.descriptors.tile import NOTHING_VALID, Area, Sums, Tile
from texpipe.errors import ImageError, InputError
from texpipe.kernels.histograms import add_counts, normalise
from texpipe.kernels.masks import erode
from texpipe.kernels.order import median_filter
from texpipe.pixels import Box, Pixels

MAX_CHANNELS = 1024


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
    exact_ties: ClassVar[bool] = (
        False  # float32 pixels reach `codes` as float64, where sums of them are exact
    )

    prefilter: Literal["none", "median3"] = "none"
    channels: int = 1  # above 1: describe that many channels separately and concatenate

    def __post_init__(self) -> None:
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise InputError(
                f"channels={self.channels}: expected 1 to {MAX_CHANNELS} channels, as in channels=3"
            )
        if self.channels > 1 and self.uses_colour:
            raise InputError(
                f"channels={self.channels}: this {self.name} already uses colour; leave channels out"
            )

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
        return histograms(self.codes(tile), self._sizes)

    def finish(self, sums: Sums) -> Sums:
        """One channel's features from its whole-image `tally`: each block L1-normalised."""
        shares = normalise(sums, self._sizes)
        if shares is None:
            raise ImageError(NOTHING_VALID)
        return shares

    @cached_property
    def spec(self) -> str:
        """The canonical spec, with every default spelled out."""
        return specs.join(self.name, specs.spell(self))

    @cached_property
    def n_bins(self) -> int:
        return self.channels * sum(self._sizes)

    @property
    def known_bins(self) -> int | None:
        """`n_bins`, or None where only fitting can tell."""
        return self.n_bins

    @property
    def keeps_channels(self) -> bool:
        """Whether images must reach this descriptor with their channels, not as grey."""
        return self.uses_colour or self.channels > 1

    @property
    def tile_halo(self) -> int:
        """The halo that a tile needs, prefilter included: a multiple of `alignment`."""
        return math.ceil((self.halo + (self.prefilter != "none")) / self.alignment) * self.alignment

    def describe(self, image: ArrayLike, mask: ArrayLike | None = None) -> NDArray[np.float32]:
        """The float32 `(n_bins,)` features of an image; `mask` is true where pixels are valid."""
        return self.features(self.counts(image, mask))

    def describe_many(self, images: Any) -> Any:
        """The `(n, n_bins)` features of any iterable of images. A Dask array gives a lazy Dask array."""
        if hasattr(images, "map_blocks"):
            whole = images.rechunk(dict.fromkeys(range(1, images.ndim), -1))
            return whole.map_blocks(
                self.describe_many,
                chunks=(whole.chunks[0], (self.n_bins,)),
                drop_axis=list(range(2, whole.ndim)),
                meta=np.empty((0, 0), np.float32),
            )
        rows = []
        for index, image in enumerate(images):
            try:
                rows.append(self.describe(image))
            except ImageError as error:
                raise ImageError(f"image {index} of the batch: {error}") from None
        return np.array(rows, np.float32).reshape(len(rows), self.n_bins)

    def code_maps(self, image: ArrayLike, mask: ArrayLike | None = None) -> dict[str, NDArray[np.int32]]:
        """Each pixel's bin in each block, by the block's name; -1 where the pixel is not counted."""
        if type(self).codes is Descriptor.codes:
            raise InputError(f"{self.name} is no histogram of per-pixel codes, so it has no code maps")
        maps = {}
        for channel, tile in enumerate(self.tiles(image, mask)):
            for block, (values, area) in zip(self.blocks, self.codes(tile), strict=False):
                codes = np.where(area.mask(values.shape), values.astype(np.int32), -1)
                maps[self._prefix(channel) + block.name] = codes
        return maps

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
        parts = [self.tally(tile) for tile in self.tiles(pixels, mask, core, totals)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def features(self, counts: Sums) -> NDArray[np.float32]:
        """Normalise the counts of a whole image."""
        if self.channels == 1:
            return self.finish(counts).astype(np.float32)
        return np.concatenate([self.finish(c) for c in counts.reshape(self.channels, -1)], dtype=np.float32)

    def bin_labels(self) -> list[str]:
        """A name for each feature."""
        return [
            f"{self._prefix(channel)}{block.name}/"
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
        """One checked and prepared tile for each channel."""
        planes, valid = prepare(pixels, mask, 3 if self.uses_colour else self.channels, whole=core is None)
        height, width = planes[0].shape
        if core is None:
            core = Box(0, 0, height, width)
            if min(height, width) < self.min_size:
                raise ImageError(
                    f"the image is {height}x{width} pixels, smaller than the {self.min_size}x{self.min_size} "
                    f"support of {self.name}; use a larger image or smaller parameters"
                )
        if self.exact_ties and planes[0].dtype == np.float32:
            planes = [plane.astype(np.float64) for plane in planes]
        if self.prefilter == "median3":
            planes = [median_filter(plane, 1) for plane in planes]
            valid = None if valid is None else erode(valid, 1)
        if self.uses_colour:
            planes = [np.stack(planes, axis=-1)]
        for channel, plane in enumerate(planes):
            yield Tile(plane, valid, core, totals, f"{channel}/" if self.channels > 1 else "")

    @cached_property
    def _sizes(self) -> tuple[int, ...]:
        return tuple(block.n_bins for block in self.blocks)

    def _prefix(self, channel: int) -> str:
        return f"channel{channel}/" if self.channels > 1 else ""


def histograms(maps: Iterable[Codes], sizes: Sequence[int]) -> Sums:
    """The counts of code maps with `sizes` bins, end to end."""
    counts, start = np.zeros(sum(sizes)), 0
    for (values, (box, valid)), size in zip(maps, sizes, strict=True):
        add_counts(values, box, valid, counts[start : start + size])
        start += size
    return counts
