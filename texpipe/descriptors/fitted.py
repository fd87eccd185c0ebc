"""Descriptors that learn from training images: sample each image, learn each class, then combine."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, cycle
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.descriptors.base import Descriptor
from texpipe.descriptors.passes import LargeImage, Totals, cores, if_large, in_passes
from texpipe.descriptors.tile import Tile
from texpipe.errors import ImageError, InputError, NothingValid
from texpipe.pixels import Box, Mask, Pixels

Model = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, kw_only=True)
class Fitted(Descriptor):
    """A subclass adds `sample`, `learn_class` and `combine`, and reads `learned` in `blocks` and `codes`."""

    seed: int = 0
    model: Model | None = field(default=None, compare=False, repr=False, metadata={"spec": False})
    # Stands for the model in comparisons and hashes, which arrays cannot take part in.
    model_digest: str | None = field(default=None, init=False, repr=False, metadata={"spec": False})

    def __post_init__(self) -> None:
        if self.model is not None:
            object.__setattr__(self, "model_digest", _digest(self.model))
        super().__post_init__()
        if self.seed < 0:
            raise InputError(f"seed={self.seed}: expected a whole number from 0 up")

    def sample(self, tile: Tile, rng: np.random.Generator, class_size: int) -> Model:
        """What one training image contributes; `class_size` lets it keep a class's samples bounded."""
        raise NotImplementedError

    def learn_class(self, samples: Sequence[Model], rng: np.random.Generator) -> Model:
        """What one class contributes, in a size that does not grow with the number of its images."""
        raise NotImplementedError

    def combine(self, classes: Sequence[Model]) -> Model:
        """The model, from the classes in the order of their labels."""
        raise NotImplementedError

    @property
    def learned(self) -> Model:
        if self.model is None:
            raise InputError(f"{self.name} must be fitted first: use fit(images, labels) or texpipe evaluate")
        return self.model

    @property
    def known_bins(self) -> int | None:
        try:
            return self.n_bins
        except InputError:
            return None

    def with_model(self, model: Model) -> Self:
        return replace(self, model=model)

    def fit(self, images: Sequence[ArrayLike], labels: Sequence[Any] | None = None) -> Self:
        """A copy of this descriptor, fitted in this process. Without labels, all images are one class."""
        return self.fit_by(
            lambda image, index, size: self.fit_image(image, None, index, size), images, labels
        )

    def fit_by[T](
        self, sample: Callable[[T, int, int], list[Model]], images: Sequence[T], labels: Sequence[Any] | None
    ) -> Self:
        """`fit`, with `sample(image, index, class_size)` as its first step."""
        if labels is None:
            labels = [0] * len(images)
        if len(images) != len(labels) or not len(images):
            raise InputError(
                f"{len(images)} images and {len(labels)} labels: fitting needs images, and one label for each"
            )
        members = defaultdict(list)
        for image, label in zip(images, labels, strict=True):
            members[label].append(image)
        classes = []
        for number, label in enumerate(sorted(members)):
            group = members[label]
            samples = [sample(image, i, len(group)) for i, image in enumerate(group)]
            classes.append(self.fit_class(samples, number))
        return self.with_model(self.combine(classes))

    def fit_image(
        self,
        image: ArrayLike,
        mask: ArrayLike | None,
        index: int,
        class_size: int,
        inside: Mask | None = None,
    ) -> list[Model]:
        """The first step of `fit`, for image `index` of its class: a sample of each channel."""
        if inside is None and (large := if_large(image, mask)) is not None:
            return self.fit_large(large, index, class_size)
        rng = np.random.default_rng([self.seed, 0, index])
        return [
            self.sample(tile, rng, class_size * self.channels)
            for tile in self.tiles(image, mask, inside=inside)
        ]

    def fit_large(self, image: LargeImage, index: int, class_size: int) -> list[Model]:
        """`fit_image` a tile at a time. Each gives a sample in proportion to its valid pixels."""

        def samples(pixels: Pixels, mask: Mask | None, core: Box, totals: Totals) -> list[Model]:
            rng, found = np.random.default_rng([self.seed, 0, index, next(numbers)]), []
            for tile in self.tiles(pixels, mask, core, totals):
                own = tile.area(0, 0).size
                [whole] = tile.total("valid pixels", [own])
                with suppress(ImageError):  # nothing valid here
                    if own:
                        found.append(self.sample(tile, rng, round(class_size * self.channels * whole / own)))
            return found

        self.check_size(*image.shape)
        numbers = cycle(range(len(cores(image.shape))))
        if drawn := [*chain(*in_passes(image, self.tile_halo, self.alignment, samples))]:
            return drawn
        raise NothingValid

    def fit_class(self, images: Sequence[list[Model]], number: int) -> Model:
        """The second step of `fit`, for class `number` in the order of labels. Channels share one model."""
        samples = [sample for image in images for sample in image]
        return self.learn_class(samples, np.random.default_rng([self.seed, 1, number]))


def _digest(model: Model) -> str:
    digest = hashlib.sha256()
    for name in sorted(model):
        array = np.asarray(model[name])
        digest.update(repr((name, array.dtype.str, array.shape)).encode() + array.tobytes())
    return digest.hexdigest()
