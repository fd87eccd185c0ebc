"""A kind of noise at one level: parsed from its spec, seeded, and applied at any depth."""

import hashlib
from dataclasses import dataclass

import numpy as np

from texpipe.errors import InputError, unknown
from texpipe.noise.kinds import KINDS, Kind
from texpipe.noise.scale import scale_of
from texpipe.pixels import Mask, Pixels, unmasked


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

    def apply(
        self,
        pixels: Pixels,
        *,
        content: bytes,
        seed: int,
        valid: Mask | None = None,
        depth: int | None = None,
    ) -> Pixels:
        """A degraded copy of a 2-D or 3-D image. `content` identifies the image, and seeds its noise.

        Only `valid` pixels take part. `depth` is the bits that integers wider than 8 bits use; by default,
        those that this image shows.
        """
        if (shown := unmasked(pixels)) is not None:
            valid = shown if valid is None else shown & valid
            plain = self.apply(np.asarray(pixels), content=content, seed=seed, valid=valid, depth=depth)
            return np.ma.MaskedArray(plain, np.ma.getmask(pixels))
        values = np.atleast_3d(pixels).astype(np.float64)
        known = np.isfinite(values).all(axis=2) & (True if valid is None else valid)
        if not self.level or not known.any():
            return pixels.copy()
        scale = scale_of(pixels, None if known.all() else known, depth)
        if not known.all():
            values[~known] = values[known].mean()  # blur and JPEG would spread what is missing
        # A pixel that lies outside the scale is not pulled into it.
        inside = scale.black <= values.min() and values.max() <= scale.white
        limits = scale if inside else (np.minimum(values, scale.black), np.maximum(values, scale.white))
        key = hashlib.sha256(f"{self.spec} {seed} ".encode() + content).digest()
        rng = np.random.default_rng(int.from_bytes(key))
        noisy = KINDS[self.kind].degrade(values, self.level, scale, rng).clip(*limits)
        if pixels.dtype.kind != "f":
            noisy = np.rint(noisy)
        kept = np.where(known[..., None], noisy.astype(pixels.dtype), np.atleast_3d(pixels))
        return kept.reshape(pixels.shape)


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
