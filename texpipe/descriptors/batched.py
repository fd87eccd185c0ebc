"""Descriptors that are quicker on several images at once, as a network is."""

from abc import abstractmethod
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe.descriptors.interface import Describer, in_a_batch


@dataclass(frozen=True, kw_only=True)
class Batched(Describer):
    """Describing is cut in two. Whatever can be wrong with an image shows in `stage`, where it is alone."""

    @abstractmethod
    def load(self) -> int:
        """Get ready, and tell how long the staged images of a full batch are in all."""

    @abstractmethod
    def stage(self, image: ArrayLike, mask: ArrayLike | None = None) -> Sized:
        """An image's part of a batch. It shares no memory with the image."""

    @abstractmethod
    def describe_staged(self, staged: Sequence[Any]) -> list[NDArray[np.float32]]:
        """A row for each, which its neighbours change by no more than rounding."""

    def _describe_each(self, images: Any) -> list[NDArray[np.float32]]:
        rows, waiting, full = [], [], self.load()
        for index, image in enumerate(images):
            with in_a_batch(index):
                waiting.append(self.stage(image))
            if sum(map(len, waiting)) >= full:
                rows += self.describe_staged(waiting)
                waiting = []
        return rows + self.describe_staged(waiting)
