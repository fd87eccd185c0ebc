"""A recipe is everything but the image that decides a row of features. Its key names them in a store."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from texpipe.descriptors.fitted import Fitted, Model
from texpipe.descriptors.interface import Describer
from texpipe.descriptors.plug_in_code import code_digest
from texpipe.descriptors.registry import descriptor
from texpipe.errors import InputError
from texpipe.images import decoding as decodings
from texpipe.images.decoding import Decoding
from texpipe.noise import Noise, parse

Json = dict[str, Any]


class Outdated(InputError):
    """A recipe was written by code that gives other rows than this code would."""


@dataclass(frozen=True)
class Recipe:
    descriptor: Describer
    model: str | None = None  # the key of a fitted descriptor's model
    decoding: Decoding = field(default_factory=Decoding)
    patch: int | None = None
    stride: int | None = None
    noise: Noise | None = None
    seed: int = 0
    depth: int | None = None  # the bits that levels of noise are relative to, for wide integers

    @property
    def terms(self) -> Json:
        """What decides the row of a given region. So patches of any size and stride share their terms."""
        terms = {"spec": self.descriptor.spec, "revision": self.descriptor.revision}
        terms |= {"decoding": decodings.REVISION, **self.decoding.terms()}
        optional: Json = {"code": code_digest(type(self.descriptor)), "model": self.model}
        optional["weights"] = self.descriptor.weights_digest
        if self.noise is not None:
            optional |= {"noise": self.noise.spec, "noise_revision": self.noise.revision}
            optional |= {"seed": self.seed, "depth": self.depth}
        return terms | {name: value for name, value in optional.items() if value is not None}

    @property
    def key(self) -> str:
        return key_of(self.terms)

    def as_json(self) -> Json:
        """The whole recipe, but for the arrays of a fitted descriptor's model."""
        return self.terms | {
            "patch": self.patch,
            "stride": self.stride,
            "max_pixels": self.decoding.max_pixels,
        }

    @classmethod
    def from_json(cls, saved: Json, model: Model | None = None, *, ignoring: Collection[str] = ()) -> Recipe:
        """The inverse of `as_json`, and of `terms`. Raises `Outdated` if any other term differs now."""
        method = descriptor(saved["spec"])
        if isinstance(method, Fitted) and model is not None:
            method = method.with_model(model)
        decoding = Decoding.from_terms(saved)
        recipe = cls(
            method,
            decoding=replace(decoding, max_pixels=saved.get("max_pixels", decoding.max_pixels)),
            noise=parse(saved["noise"])[0] if "noise" in saved else None,
            **{name: saved[name] for name in ("model", "patch", "stride", "seed", "depth") if name in saved},
        )
        if (then := saved.get("weights")) != (now := method.weights_digest):
            raise Outdated(f"other weights for {method.spec} (digest {then}; those here have {now})")
        if any(saved.get(name) != value for name, value in recipe.terms.items() if name not in ignoring):
            raise Outdated(f"another revision of {method.name}, or of the reading of images")
        return recipe


def key_of(terms: Json) -> str:
    return hashlib.sha256(json.dumps(terms, sort_keys=True).encode()).hexdigest()[:32]
