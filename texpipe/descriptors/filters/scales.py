"""The `sigmas` parameter of the descriptors on Gaussian derivatives."""

import math
from typing import Self

from texpipe.errors import InputError

MIN_SIGMA, MAX_SIGMA = 0.5, 32
MAX_SCALES = 6
MIN_SIZE = 3  # filters pad, so an image needs only a pixel with neighbours on all sides


class Sigmas(tuple[float, ...]):
    """The scales of Gaussian filters in pixels, as in `1+2+4`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            sigmas = cls(float(part) for part in text.split("+"))
        except ValueError:
            raise InputError(f"sigmas={text}: expected numbers joined by +, as in sigmas=1+2+4") from None
        if not all(MIN_SIGMA <= sigma <= MAX_SIGMA for sigma in sigmas):
            raise InputError(f"sigmas={text}: a scale must be from {MIN_SIGMA} to {MAX_SIGMA} pixels")
        if len(sigmas) > MAX_SCALES or list(sigmas) != sorted(set(sigmas)):
            raise InputError(
                f"sigmas={text}: expected at most {MAX_SCALES} rising scales, as in sigmas=1+2+4"
            )
        return sigmas

    def __str__(self) -> str:
        return "+".join(repr(sigma).removesuffix(".0") for sigma in self)

    def radii(self, cutoff: float) -> list[int]:
        """The radius of each filter, when it is cut at `cutoff` sigmas."""
        return [math.ceil(cutoff * sigma) for sigma in self]

    def axes(self, **sizes: int) -> dict[str, int]:
        """The variables of a joint histogram, repeated for each scale."""
        return {f"{name}@{Sigmas([sigma])}": size for sigma in self for name, size in sizes.items()}
