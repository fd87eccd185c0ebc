"""All that the pipeline needs from a descriptor, however it computes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texpipe import specs
from texpipe.errors import ImageError
from texpipe.pixels import Box, Mask, Pixels, both


@dataclass(frozen=True, kw_only=True)
class Describer(ABC):
    """Turns an image into a row of features. A subclass's fields are the parameters of its spec."""

    name: ClassVar[str]
    summary: ClassVar[str]
    citation: ClassVar[str]
    revision: ClassVar[int]  # raised whenever the same spec would give other numbers
    metric: ClassVar[str] = "chi2"
    # Otherwise each feature has a unit of its own, so classifiers standardise it, and the metric is l1 or l2.
    is_histogram: ClassVar[bool] = True
    reconstruction: ClassVar[bool] = False  # built from an outline, without the paper at hand

    @abstractmethod
    def describe(self, image: ArrayLike, mask: ArrayLike | None = None) -> NDArray[np.float32]:
        """The float32 `(n_bins,)` features of an image; `mask` is true where pixels are valid."""

    @abstractmethod
    def bin_labels(self) -> list[str]:
        """A name for each feature."""

    @cached_property
    def n_bins(self) -> int:
        return len(self.bin_labels())

    @property
    def known_bins(self) -> int | None:
        """`n_bins`, or None where only fitting, or loading a network, can tell."""
        return self.n_bins

    @property
    def keeps_channels(self) -> bool:
        """Whether images must reach this descriptor with their channels, not as grey."""
        return False

    @property
    def weights_digest(self) -> str | None:
        """Of the pretrained weights that the spec names, if it names any."""
        return None

    @cached_property
    def spec(self) -> str:
        """The canonical spec, with every default spelled out."""
        return specs.join(self.name, specs.spell(self))

    def frame(self, box: Box, shape: tuple[int, int]) -> Box:
        """The part of an image of `shape` that `describe_object` needs for an object in `box`."""
        return box

    def describe_object(self, image: Pixels, valid: Mask | None, inside: Mask) -> NDArray[np.float32]:
        """The features of the pixels `inside` an object. By default all others are masked."""
        return self.describe(image, both(valid, inside))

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
        rows = self._describe_each(images)
        return np.array(rows, np.float32).reshape(len(rows), self.n_bins)

    def _describe_each(self, images: Any) -> list[NDArray[np.float32]]:
        rows = []
        for index, image in enumerate(images):
            with in_a_batch(index):
                rows.append(self.describe(image))
        return rows


@contextmanager
def in_a_batch(index: int) -> Iterator[None]:
    """Say which image of several is at fault."""
    try:
        yield
    except ImageError as error:
        raise ImageError(f"image {index} of the batch: {error}") from None
