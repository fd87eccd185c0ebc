"""Histograms of textons: k-means centres of each class's local measurements, learned from training images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from texpipe.descriptors.base import Block, Codes
from texpipe.descriptors.fitted import Fitted, Model
from texpipe.descriptors.standardise import standardised
from texpipe.descriptors.textons.filter_banks import MR8_RADIUS, aligned_patches, mr8
from texpipe.descriptors.textons.kmeans import kmeans
from texpipe.descriptors.tile import Tile
from texpipe.errors import InputError, NothingValid
from texpipe.kernels.banks import Strip, dense_responses, strips
from texpipe.kernels.gaussian import Map
from texpipe.kernels.textons import MAX_TEXTONS, Dictionary, Labels, contrast_scales

_CLASS_SAMPLES = 20_000  # pixels that one class's k-means sees
_MAX_PER_CLASS = 1000
_MAX_PATCH = 21


@dataclass(frozen=True, kw_only=True)
class Textons(Fitted):
    """A subclass gives `halo`, the radius of its window, and `measure`."""

    reconstruction = True

    textons: int = 10  # for each class

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.textons <= _MAX_PER_CLASS:
            raise InputError(
                f"textons={self.textons}: expected 1 to {_MAX_PER_CLASS} for each class, as in textons=40"
            )

    def measure(self, strip: Strip) -> Map:
        """(dimensions, rows, stride) for a strip of the standardised image."""
        raise NotImplementedError

    @property
    def min_size(self) -> int:
        return 2 * self.halo + 1

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (
            Block("textons", {"class": len(self.learned["textons"]) // self.textons, "texton": self.textons}),
        )

    def codes(self, tile: Tile) -> Iterator[Codes]:
        dictionary = self._dictionary
        labels: Labels = np.zeros(tile.pixels.shape, np.uint16)
        inside = labels[self.halo :, self.halo : labels.shape[1] - self.halo]
        for rows, responses, scales in self._measurements(tile):
            inside[rows] = dictionary.nearest(responses, scales)
        yield Codes(labels, tile.area(self.halo, self.halo))

    def sample(self, tile: Tile, rng: np.random.Generator, class_size: int) -> Model:
        area = tile.area(self.halo, self.halo)
        if not area.size:
            raise NothingValid
        # Positions among the windows that lie inside the image, row by row.
        chosen = rng.choice(area.size, min(area.size, -(-_CLASS_SAMPLES // class_size)), replace=False)
        inside = area.mask(tile.pixels.shape)[self.halo : -self.halo, self.halo : -self.halo]
        chosen = np.sort(chosen if area.size == inside.size else np.flatnonzero(inside)[chosen])
        parts, start = [], 0
        for _, responses, scales in self._measurements(tile):
            stop = start + scales.size
            y, x = np.divmod(chosen[(start <= chosen) & (chosen < stop)] - start, scales.shape[1])
            parts.append((responses[:, y, x] * scales[y, x]).T)
            start = stop
        return {"vectors": np.concatenate(parts)}

    def learn_class(self, samples: Sequence[Model], rng: np.random.Generator) -> Model:
        points = rng.permutation(np.concatenate([sample["vectors"] for sample in samples]))[:_CLASS_SAMPLES]
        return {"textons": kmeans(np.ascontiguousarray(points), self.textons, rng)}

    def combine(self, classes: Sequence[Model]) -> Model:
        if len(classes) * self.textons > MAX_TEXTONS:
            raise InputError(
                f"textons={self.textons} for {len(classes):,} classes is over the limit of {MAX_TEXTONS:,} "
                "in all; use fewer"
            )
        return {"textons": np.concatenate([learned["textons"] for learned in classes])}

    @cached_property
    def _dictionary(self) -> Dictionary:
        return Dictionary(self.learned["textons"])

    def _measurements(self, tile: Tile) -> Iterator[tuple[slice, Map, Map]]:
        image = standardised(tile).values
        if (width := image.shape[1] - 2 * self.halo) > 0:
            for rows, strip in strips(image, self.halo):
                responses = self.measure(strip)
                yield rows, responses, contrast_scales(responses, rows.stop - rows.start, width)


@dataclass(frozen=True, kw_only=True)
class VzMr8(Textons):
    name = "vz-mr8"
    summary = "Textons of the MR8 filter bank's maximum responses"
    citation = "Varma and Zisserman, IJCV 62, 2005"
    revision = 1

    @property
    def halo(self) -> int:
        return MR8_RADIUS

    def measure(self, strip: Strip) -> Map:
        return mr8(strip)


@dataclass(frozen=True, kw_only=True)
class PatchTextons(Textons):
    size: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size not in range(3, _MAX_PATCH + 1, 2):
            raise InputError(f"size={self.size}: expected an odd side from 3 to {_MAX_PATCH}, as in size=7")

    @property
    def halo(self) -> int:
        return self.size // 2


@dataclass(frozen=True, kw_only=True)
class VzJoint(PatchTextons):
    name = "vz-joint"
    summary = "Textons of image patches"
    citation = "Varma and Zisserman, IEEE TPAMI 31, 2009"
    revision = 1

    size: int = 7
    aligned: bool = True  # round patches turned to their gradient, rather than upright squares

    def measure(self, strip: Strip) -> Map:
        if self.aligned:
            return aligned_patches(strip, self.halo)
        shifted = sliding_window_view(strip.flat, strip.rows * strip.stride)
        patches: Map = shifted[strip.offsets(self.size)].reshape(-1, strip.rows, strip.stride)
        return patches


@dataclass(frozen=True, kw_only=True)
class RandomProjections(PatchTextons):
    name = "random-projections"
    summary = "Textons of patches under a fixed random projection"
    citation = "Liu and Fieguth, IEEE TPAMI 34, 2012"
    revision = 1

    size: int = 11

    def measure(self, strip: Strip) -> Map:
        return dense_responses(strip, self.size, self._projection)

    @cached_property
    def _projection(self) -> Map:
        """About a third as many rows as pixels, scaled to keep a patch's length on average."""
        shape = 2 * round(self.size**2 / 6), self.size**2
        # NumPy promises that this generator's stream never changes, and stored models depend on that.
        return np.asarray(np.random.RandomState(0).standard_normal(shape) / np.sqrt(shape[0]), np.float32)
