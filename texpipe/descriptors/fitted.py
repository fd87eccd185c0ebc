"""Descriptors that learn from training images: sample each image, learn each class, then combine."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.descriptors.base import Descriptor
from texpipe.descriptors.tile import Tile
from texpipe.errors import InputError

Model = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, kw_only=True)
class Fitted(Descriptor):
    """A subclass adds `sample`, `learn_class` and `combine`, and reads `learned` in `blocks` and `codes`."""

    seed: int = 0
    model: Model | None = field(default=None, compare=False, repr=False, metadata={"spec": False})

    def __post_init__(self) -> None:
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
            samples = [self.fit_image(image, None, i, len(group)) for i, image in enumerate(group)]
            classes.append(self.fit_class(samples, number))
        return self.with_model(self.combine(classes))

    def fit_image(self, image: ArrayLike, mask: ArrayLike | None, index: int, class_size: int) -> list[Model]:
        """The first step of `fit`, for image `index` of its class: a sample of each channel."""
        rng = np.random.default_rng([self.seed, 0, index])
        return [self.sample(tile, rng, class_size * self.channels) for tile in self.tiles(image, mask)]

    def fit_class(self, images: Sequence[list[Model]], number: int) -> Model:
        """The second step of `fit`, for class `number` in the order of labels. Channels share one model."""
        samples = [sample for image in images for sample in image]
        return self.learn_class(samples, np.random.default_rng([self.seed, 1, number]))
