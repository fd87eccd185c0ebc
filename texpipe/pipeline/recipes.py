"""A recipe is everything but the pixels that decides a row of features. Its key names them in a store."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from texpipe.datasets.options import DatasetOptions
from texpipe.descriptors.base import Descriptor
from texpipe.noise import Noise
from texpipe.store.extractions import reading_terms
from texpipe.store.state import Json

DECODING_REVISION = 1  # raised whenever the same file would give other pixels


@dataclass(frozen=True)
class Recipe:
    descriptor: Descriptor
    model: str | None = None  # the key of a fitted descriptor's model
    noise: Noise | None = None
    seed: int = 0

    def terms(self, options: DatasetOptions) -> Json:
        terms = {"spec": self.descriptor.spec, "revision": self.descriptor.revision}
        terms |= {"decoding": DECODING_REVISION, **reading_terms(options)}
        if self.model is not None:
            terms["model"] = self.model
        if self.noise is not None:
            terms |= {"noise": self.noise.spec, "noise_revision": self.noise.revision, "seed": self.seed}
        return terms

    def key(self, options: DatasetOptions) -> str:
        return key_of(self.terms(options))


def in_order(recipes: Iterable[Recipe]) -> list[Recipe]:
    """So that those which see the same pixels are adjacent."""
    return sorted(
        recipes, key=lambda r: (r.noise.spec if r.noise else "", r.seed, r.descriptor.keeps_channels)
    )


def key_of(terms: Json) -> str:
    return hashlib.sha256(json.dumps(terms, sort_keys=True).encode()).hexdigest()[:32]
