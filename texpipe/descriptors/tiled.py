"""Descriptors that are written once, for a tile, and so take masks, channels and images of any size."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.descriptors.inputs import prepare
from texpipe.descriptors.interface import Describer
from texpipe.descriptors.passes import LargeImage, if_large, in_passes, until_settled
from texpipe.descriptors.tile import Sums, Tile
from texpipe.errors import ImageError, InputError
from texpipe.kernels.masks import erode
from texpipe.kernels.order import median_filter
from texpipe.pixels import Box, Mask, Pixels, both

MAX_CHANNELS = 1024


class Block(NamedTuple):
    """A run of features, such as one histogram. `axes` are its variables, slowest first, with their sizes.

    One with no axes is a single feature, of that name.
    """

    name: str
    axes: Mapping[str, int]

    @property
    def n_bins(self) -> int:
        return math.prod(self.axes.values())


class Piece(NamedTuple):
    """A haloed tile around some of the pixels `inside` an object. It answers for those in its `core`."""

    pixels: Pixels
    valid: Mask | None
    inside: Mask
    core: Box


@dataclass(frozen=True, kw_only=True)
class Tiled(Describer):
    """A subclass gives `blocks`, `halo`, `min_size`, `tally` and `finish`."""

    exact_ties: ClassVar[bool] = False  # float32 pixels reach tiles as float64, where their sums are exact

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
    @abstractmethod
    def blocks(self) -> tuple[Block, ...]:
        """The features of one channel."""

    @property
    @abstractmethod
    def halo(self) -> int:
        """How far from a pixel, in pixels of the image, the descriptor can look."""

    @property
    @abstractmethod
    def min_size(self) -> int:
        """The shortest side of an image that leaves every block a pixel."""

    @property
    def alignment(self) -> int:
        """Tiles start at multiples of this, so that subsampling keeps its phase."""
        return 1

    @property
    def uses_colour(self) -> bool:
        """Whether tiles hold (height, width, 3) pixels."""
        return False

    @abstractmethod
    def tally(self, tile: Tile) -> Sums:
        """What one channel of a tile contributes to the features."""

    def merge(self, tallies: Sequence[Sums]) -> Sums:
        """One channel's whole-image tally from those of its tiles: by default their sum."""
        total: Sums = np.sum(tallies, axis=0)
        return total

    @abstractmethod
    def finish(self, sums: Sums) -> Sums:
        """One channel's features from its whole-image tally."""

    def describe(self, image: ArrayLike, mask: ArrayLike | None = None) -> NDArray[np.float32]:
        return self.features(self.counts(image, mask))

    def frame(self, box: Box, shape: tuple[int, int]) -> Box:
        frame = box.grown(self.tile_halo if self.is_histogram else 0, shape)
        return (
            frame if min(frame.shape) >= self.min_size else frame.grown(self.min_size * self.alignment, shape)
        )

    def describe_object(self, image: Pixels, valid: Mask | None, inside: Mask) -> NDArray[np.float32]:
        """A histogram counts every pixel of the object, whose support may reach outside it.

        Otherwise a small cell would have no pixel left.
        """
        if not self.is_histogram:
            return super().describe_object(image, valid, inside)
        return self.features(np.concatenate([*map(self.tally, self.tiles(image, valid, inside=inside))]))

    def describe_pieces(self, pieces: Iterable[Piece]) -> NDArray[np.float32]:
        """`describe_object`, from pieces whose cores hold each pixel of the object once."""
        totals: dict[str, Sums] = {}
        by_piece = [
            list(self.tiles(pixels, valid, core, totals, inside))
            if self.is_histogram
            else list(self.tiles(pixels, both(valid, inside), core, totals))
            for pixels, valid, inside, core in pieces
        ]
        for channel in zip(*by_piece, strict=True):
            totals |= self.totals_of(channel)
        counts = until_settled(lambda tiles: np.concatenate([*map(self.tally, tiles)]), by_piece, totals)
        return self.features(self.merged(counts))

    def totals_of(self, tiles: Sequence[Tile]) -> dict[str, Sums]:
        """What saves passes when all the tiles of a channel are at hand."""
        return {}

    def counts(self, image: ArrayLike, mask: ArrayLike | None = None) -> Sums:
        """The raw tallies behind `describe`."""
        large = if_large(image, mask)
        return self.tile_counts(image, mask) if large is None else self.large_counts(large)

    def large_counts(self, image: LargeImage) -> Sums:
        """`counts`, a tile at a time."""
        self.check_size(*image.shape)
        return self.merged(in_passes(image, self.tile_halo, self.alignment, self.tile_counts))

    def tile_counts(
        self,
        pixels: ArrayLike,
        mask: ArrayLike | None,
        core: Box | None = None,
        totals: Mapping[str, Sums] | None = None,
    ) -> Sums:
        """The tallies of the `core` of a haloed tile, a channel after the other.

        Raises `TotalNeeded` until `totals` holds every whole-image statistic that the descriptor uses.
        """
        parts = [self.tally(tile) for tile in self.tiles(pixels, mask, core, totals)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def merged(self, tile_counts: Sequence[Sums]) -> Sums:
        """The `counts` of an image from those of its tiles."""
        by_channel = zip(*(np.split(counts, self.channels) for counts in tile_counts), strict=True)
        return np.concatenate([self.merge(tallies) for tallies in by_channel])

    def features(self, counts: Sums) -> NDArray[np.float32]:
        """Finish the `counts` of a whole image."""
        if self.channels == 1:
            return self.finish(counts).astype(np.float32)
        return np.concatenate([self.finish(c) for c in counts.reshape(self.channels, -1)], dtype=np.float32)

    @cached_property
    def n_bins(self) -> int:
        return self.channels * sum(self._sizes)

    @property
    def keeps_channels(self) -> bool:
        return self.uses_colour or self.channels > 1

    @property
    def tile_halo(self) -> int:
        """The halo that a tile needs, prefilter included: a multiple of `alignment`."""
        return math.ceil((self.halo + (self.prefilter != "none")) / self.alignment) * self.alignment

    def bin_labels(self) -> list[str]:
        return [
            f"{self._prefix(channel)}{block.name}{'/' * bool(block.axes)}"
            + ",".join(f"{axis}={i}" for axis, i in zip(block.axes, index, strict=True))
            for channel in range(self.channels)
            for block in self.blocks
            for index in product(*map(range, block.axes.values()))
        ]

    def check_size(self, height: int, width: int) -> None:
        if min(height, width) < self.min_size:
            raise ImageError(
                f"the image is {height}x{width} pixels, smaller than the {self.min_size}x{self.min_size} "
                f"support of {self.name}; use a larger image or smaller parameters"
            )

    def tiles(
        self,
        pixels: ArrayLike,
        mask: ArrayLike | None,
        core: Box | None = None,
        totals: Mapping[str, Sums] | None = None,
        inside: Mask | None = None,
    ) -> Iterator[Tile]:
        """One checked and prepared tile for each channel."""
        planes, valid = prepare(pixels, mask, 3 if self.uses_colour else self.channels, whole=core is None)
        height, width = planes[0].shape
        if core is None:
            core = Box(0, 0, height, width)
            self.check_size(height, width)
        if self.exact_ties and planes[0].dtype == np.float32:
            planes = [plane.astype(np.float64) for plane in planes]
        if self.prefilter == "median3":
            planes = [median_filter(plane, 1) for plane in planes]
            valid = None if valid is None else erode(valid, 1)
        if self.uses_colour:
            planes = [np.stack(planes, axis=-1)]
        for channel, plane in enumerate(planes):
            yield Tile(plane, valid, core, totals, f"{channel}/" if self.channels > 1 else "", inside)

    @cached_property
    def _sizes(self) -> tuple[int, ...]:
        return tuple(block.n_bins for block in self.blocks)

    def _prefix(self, channel: int) -> str:
        return f"channel{channel}/" if self.channels > 1 else ""
