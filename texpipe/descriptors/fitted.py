"""Descriptors that learn from training images: sample each image, learn each class, then combine."""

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

    def with_model(self, model: Model) -> Self:
        return replace(self, model=model)

    def fit(self, images: Sequence[ArrayLike], labels: Sequence[Any]) -> Self:
        """A copy of this descriptor, fitted in this process."""
        raise NotImplementedError
