"""A kind of noise at one level: parsed from its spec, seeded, and applied at any depth."""

import hashlib
from dataclasses import dataclass

import numpy as np

from texpipe.errors import InputError, unknown
from texpipe.noise.kinds import KINDS, Kind, Scale
from texpipe.pixels import Pixels


@dataclass(frozen=True)
class Noise:
    kind: str
    level: float

    def __post_init__(self) -> None:
        kind = _kind(self.kind)
        if not kind.lowest <= self.level <= kind.highest or (kind.whole and self.level % 1):
            raise _bad_level(self.spec, self.kind)

    @property
    def spec(self) -> str:
        return f"{self.kind}:{repr(float(self.level)).removesuffix('.0')}"

    @property
    def revision(self) -> int:
        return KINDS[self.kind].revision

    @property
    def random(self) -> bool:
        """Whether another seed gives other pixels."""
        return KINDS[self.kind].random

    def apply(self, pixels: Pixels, *, content: bytes, seed: int) -> Pixels:
        """A degraded copy of a 2-D or 3-D image. `content` identifies the image, and seeds its noise."""
        values = np.atleast_3d(pixels).astype(np.float64)
        known = np.isfinite(values)
        if not self.level or not known.any():
            return pixels.copy()
        present = values if known.all() else values[known]
        scale = _scale(present, pixels.dtype)
        if present is not values:
            # Blur and JPEG would spread a NaN over its neighbours.
            values[~known] = present.mean()
        key = hashlib.sha256(f"{self.spec} {seed} ".encode() + content).digest()
        rng = np.random.default_rng(int.from_bytes(key))
        noisy = KINDS[self.kind].degrade(values, self.level, scale, rng).clip(*scale).reshape(pixels.shape)
        if pixels.dtype.kind != "f":
            noisy = np.rint(noisy)
        return np.where(known.reshape(pixels.shape), noisy.astype(pixels.dtype), pixels)


def parse(spec: str) -> list[Noise]:
    """One `Noise` for each distinct level of a spec such as `salt-pepper:0.02,0.1`."""
    name, _, levels = (part.strip() for part in spec.lower().partition(":"))
    _kind(name)
    try:
        numbers = [float(level) for level in levels.split(",")]
    except ValueError:
        raise _bad_level(spec, name) from None
    return [Noise(name, level) for level in dict.fromkeys(numbers)]


def _kind(name: str) -> Kind:
    if name not in KINDS:
        raise unknown("noise", name, KINDS)
    return KINDS[name]


def _bad_level(spec: str, name: str) -> InputError:
    kind = KINDS[name]
    return InputError(
        f"{spec}: a level is {kind.unit}, from {kind.lowest} to {kind.highest}, as in {name}:{kind.example}"
    )


def _scale(values: Pixels, dtype: np.dtype[np.generic]) -> Scale:
    """The range of an 8-bit or 16-bit type. Other types span 0 to 1, widened to hold the image."""
    if dtype.kind in "ui" and dtype.itemsize <= 2:
        limits = np.iinfo(dtype.name)
        return Scale(float(limits.min), float(limits.max))
    return Scale(min(0.0, float(values.min())), max(1.0, float(values.max())))
