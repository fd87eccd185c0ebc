"""Which recipes a dataset was last extracted with, and which of its regions failed."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.images.decoding import Decoding
from texpipe.store import EMPTY
from texpipe.store.located import Located
from texpipe.store.matching import first_places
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


class Counts(NamedTuple):
    """Of a dataset's regions. The rest are empty patches."""

    rows: int
    failed: int
    to_do: int
    first_to_do: int | None


def count_rows(located: Located, record: Record, spec: str) -> Counts:
    """A region has failed if it cannot be read, or failed with this spec while it had the same content."""
    failures = record.failures.filter(pc.equal(record.failures["spec"], spec))
    known, real = failures["key"].combine_chunks(), np.append(pc.not_equal(failures["reason"], EMPTY), False)
    rows, failed, to_do, first = 0, 0, 0, None
    for span, keys in located.snapshot.keys.pieces():
        lacking = np.flatnonzero(~located.select(span).found)
        rows += len(keys) - len(lacking)
        if len(lacking):
            readable, places = (
                np.asarray(keys.take(lacking).is_valid()),
                first_places(keys.take(lacking), known),
            )
            failed += int((~readable | real[places]).sum())
            to_do += len(outstanding := span.start + lacking[readable & (places < 0)])
            first = int(outstanding[0]) if first is None and to_do else first
    return Counts(rows, failed, to_do, first)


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


def write_record(store: Store, dataset: str, record: Record) -> Bundle:
    objects = {FAILURES: parquet(record.failures)}
    return store.write("extractions", dataset, objects, {"recipes": record.recipes})


def commit_record(store: Store, dataset: str, record: Record, generation: int) -> None:
    obsolete = [each.folder for each in _obsolete(store, dataset, record)]
    store.log.commit([write_record(store, dataset, record)], obsolete, generation=generation)


def _obsolete(store: Store, dataset: str, record: Record) -> list[Bundle]:
    """The rows and models that a refit or a new revision replaces, unless another dataset still has them."""
    others = [
        bundle.meta["recipes"] for bundle in store.state.of_kind("extractions") if bundle.name != dataset
    ]
    before = load_record(store, dataset).recipes
    obsolete = recipe_keys([before]) - recipe_keys([record.recipes, *others])
    return [
        bundle
        for bundle in store.state.bundles.values()
        if bundle.name in obsolete and bundle.kind in ("segments", "models")
    ]


def recipe_keys(records: list[dict[str, Json]]) -> set[str | None]:
    """The names of the segments and models of some records' recipes."""
    recipes = [recipe for record in records for recipe in record.values()]
    return {key for recipe in recipes for key in (recipe["key"], recipe["terms"].get("model"))}
