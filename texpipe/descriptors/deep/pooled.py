"""`deep`: the mean and the deviation of every channel in several layers of a pretrained network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from socket import gethostname
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.descriptors.batched import Batched
from texpipe.descriptors.cooccurrence.quantised import Range
from texpipe.descriptors.deep.weights import canonical, weights_of
from texpipe.descriptors.passes import if_large
from texpipe.descriptors.tile import Sums, Tile
from texpipe.descriptors.tiled import Block, Tiled
from texpipe.errors import InputError, NothingValid

if TYPE_CHECKING:
    from texpipe.descriptors.deep.network import Network
    from texpipe.descriptors.deep.views import View

MIN_SIDE, MAX_SIDE = 32, 2048
_OWN_RANGE = Range(1.0, 99.0, relative=True)


@dataclass(frozen=True)
class Staged:
    views: Sequence[list[View]] = ()  # of each channel
    counts: Sums | None = None  # in their place, for an image with too many to hold

    def __len__(self) -> int:
        return sum(map(len, self.views))


@dataclass(frozen=True, kw_only=True)
class Deep(Batched, Tiled):
    """Pooling forgets where things lie, and so leaves texture.

    A tally is the number of valid pixels, then each channel's sum over them, then its sum of squares.
    """

    name = "deep"
    summary = 'Pooled layers of a pretrained network; needs the extra "deep"'
    citation = (
        "Cimpoi, Maji and Vedaldi, Deep filter banks for texture recognition and segmentation, CVPR 2015; "
        "Oquab et al., DINOv2: learning robust visual features without supervision, TMLR 2024"
    )
    revision = 1
    metric = "l2"
    is_histogram = False
    halo, min_size = 0, 1  # so that the smallest object of a label image has a row too

    model: str = "vit_small_patch14_dinov2.lvd142m"
    layers: int = 4  # the last blocks or stages
    size: int = 224  # the side of what the network is shown
    window: int = 512  # about the most pixels of the image that this side spans
    range: Range = _OWN_RANGE  # black and white
    colour: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "model", canonical(self.model))
        if self.layers < 1:
            raise InputError(f"layers={self.layers}: expected at least 1, as in layers=4")
        for key, side in (("size", self.size), ("window", self.window)):
            if not MIN_SIDE <= side <= MAX_SIDE:
                raise InputError(f"{key}={side}: expected {MIN_SIDE} to {MAX_SIDE} pixels, as in {key}=224")

    @property
    def uses_colour(self) -> bool:
        return self.colour and self.channels == 1

    @cached_property
    def weights_digest(self) -> str:
        """Kept from its first use, and sent to workers, so that all rows come from these very weights."""
        return weights_of(self.model).digest

    @property
    def known_bins(self) -> None:
        return None

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(
            Block(f"layer{layer}/{statistic}", {"unit": width})
            for statistic in ("mean", "deviation")
            for layer, width in self._network().widths.items()
        )

    def load(self) -> int:
        return self._network().batch_size

    def stage(self, image: ArrayLike, mask: ArrayLike | None = None) -> Staged:
        if large := if_large(image, mask):
            return Staged(counts=self.large_counts(large))
        return Staged([self._views(tile) for tile in self.tiles(image, mask)])

    def describe_staged(self, staged: Sequence[Staged]) -> list[NDArray[np.float32]]:
        tallies = iter(self._tallies([views for image in staged for views in image.views]))
        return [
            self.features(
                np.concatenate([next(tallies) for _ in image.views]) if image.counts is None else image.counts
            )
            for image in staged
        ]

    def tally(self, tile: Tile) -> Sums:
        self.load()  # says so if the extra is absent
        return self._tallies([self._views(tile)])[0]

    def finish(self, sums: Sums) -> Sums:
        if not sums[0]:
            raise NothingValid("the image has no valid pixel: every one is masked, NaN or infinite")
        means, squares = (sums[1:] / sums[0]).reshape(2, -1)
        return np.concatenate([means, np.sqrt(np.maximum(squares - means**2, 0))])

    def _network(self) -> Network:
        weights = weights_of(self.model)
        if weights.digest != self.weights_digest:
            raise InputError(
                f"model={self.model}: the weights in {weights.folder} on {gethostname()} have the digest "
                f"{weights.digest}, but this work began with {self.weights_digest}; give every machine "
                "the same files, and start again"
            )
        from texpipe.descriptors.deep.network import network

        return network(self.model, weights, self.size, self.layers)

    def _views(self, tile: Tile) -> list[View]:
        from texpipe.descriptors.deep.views import views_of

        return list(views_of(tile, self.range, self.window, self.size))

    def _tallies(self, tiles: Sequence[list[View]]) -> list[Sums]:
        views = [view for tile in tiles for view in tile]
        means, variances = self._network().moments(views).swapaxes(0, 1)
        pixels = np.array([view.n_valid for view in views])[:, None]
        sums = pixels * np.hstack([np.ones_like(pixels), means, variances + means**2])
        return [sums[start:stop].sum(axis=0) for start, stop in pairwise([0, *accumulate(map(len, tiles))])]
