"""Which recipes a dataset was last extracted with, and which of its regions failed."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.images.decoding import Decoding
from texpipe.store.segments import DIGEST
from texpipe.store.snapshots import options_of
from texpipe.store.state import Bundle, Json
from texpipe.store.store import Store, parquet

FAILURES = "failures.parquet"
FAILURE_SCHEMA = pa.schema({"id": pa.string(), "spec": pa.string(), "reason": pa.string(), "key": DIGEST})


@dataclass(frozen=True)
class Record:
    recipes: dict[str, Json] = field(default_factory=dict)  # canonical spec -> {"key", "terms"}
    failures: pa.Table = field(default_factory=FAILURE_SCHEMA.empty_table)

    def failed(self, spec: str, keys: pa.Array) -> NDArray[np.bool_]:
        """Which regions cannot be read, or failed with this spec while they had the same content."""
        known = self.failures.filter(pc.equal(self.failures["spec"], spec))["key"].combine_chunks()
        return np.asarray(pc.or_(keys.is_null(), pc.is_in(keys, known)))


def load_record(store: Store, dataset: str) -> Record:
    """Without the recipes of a time when the dataset was read another way."""
    bundle, manifest = store.state.named("extractions", dataset), store.state.named("manifests", dataset)
    if bundle is None or manifest is None:
        return Record()
    reading = options_of(manifest).decoding
    recipes = {
        spec: each
        for spec, each in bundle.meta["recipes"].items()
        if Decoding.from_terms(each["terms"]).terms() == reading.terms()
    }
    failures = store.read_table(bundle, FAILURES)
    return Record(recipes, failures.filter(pc.is_in(failures["spec"], pa.array(list(recipes), pa.string()))))


def commit_record(store: Store, dataset: str, record: Record, generation: int | None) -> None:
    objects = {FAILURES: parquet(record.failures)}
    bundle = store.write("extractions", dataset, objects, {"recipes": record.recipes})
    store.log.commit(
        [bundle], [each.folder for each in _obsolete(store, dataset, record)], generation=generation
    )


def _obsolete(store: Store, dataset: str, record: Record) -> list[Bundle]:
    """The rows and models that a refit or a new revision replaces, unless another dataset still has them."""
    others = [
        bundle.meta["recipes"] for bundle in store.state.of_kind("extractions") if bundle.name != dataset
    ]
    before = load_record(store, dataset).recipes
    obsolete = _keys([before]) - _keys([record.recipes, *others])
    return [
        bundle
        for bundle in store.state.bundles.values()
        if bundle.name in obsolete and bundle.kind in ("segments", "models")
    ]


def _keys(records: list[dict[str, Json]]) -> set[str | None]:
    recipes = [recipe for record in records for recipe in record.values()]
    return {key for recipe in recipes for key in (recipe["key"], recipe["terms"].get("model"))}
