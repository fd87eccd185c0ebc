"""Extracting a whole dataset, and recording in the store which recipes it has."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.compute import Computed, compute
from texpipe.pipeline.failures import EMPTY, failure_table
from texpipe.pipeline.scan.run import Scan
from texpipe.recipes.recipe import Recipe
from texpipe.store.extractions import FAILURE_SCHEMA, Record, commit_record, load_record
from texpipe.store.log import Superseded
from texpipe.store.store import Store


def extract_all(scanned: Scan, recipes: Sequence[Recipe], store: Store, dispatcher: Dispatcher) -> Computed:
    snapshot = scanned.snapshot
    record = load_record(store, snapshot.name)
    empty = {recipe: _known_empty(record, scanned.bound(recipe), snapshot.keys) for recipe in recipes}
    computed = compute(scanned, {recipe: ~rows for recipe, rows in empty.items()}, store, dispatcher)
    for recipe, rows in empty.items():
        computed.failures[recipe] |= dict.fromkeys(np.flatnonzero(rows).tolist(), EMPTY)
    while scanned.stored:
        with suppress(Superseded):  # another run recorded its own recipes meanwhile
            before = load_record(store, snapshot.name)
            if (after := _updated(before, scanned, computed)) != before:
                commit_record(store, snapshot.name, after, store.state.generation)
            break
    return computed


def _known_empty(record: Record, recipe: Recipe, keys: pa.Array) -> NDArray[np.bool_]:
    """Unlike a failure, an empty patch is not worth another try."""
    spec = recipe.descriptor.spec
    if record.recipes.get(spec, {}).get("key") != recipe.key:
        return np.zeros(len(keys), bool)
    known = record.failures.filter(
        pc.and_(pc.equal(record.failures["spec"], spec), pc.equal(record.failures["reason"], EMPTY))
    )
    return np.asarray(pc.is_in(keys, known["key"].combine_chunks(), skip_nulls=True))


def _updated(record: Record, scanned: Scan, computed: Computed) -> Record:
    snapshot = scanned.snapshot
    new = {r.descriptor.spec: {"key": r.key, "terms": r.terms} for r in map(scanned.bound, computed.failures)}
    old = record.failures.filter(pc.invert(pc.is_in(record.failures["spec"], pa.array(list(new)))))
    tables = [old.filter(pc.is_in(old["key"], snapshot.keys)) if len(old) else old]
    for recipe, reasons in computed.failures.items():
        ids, why = failure_table(snapshot.region_ids, reasons).columns
        keys = snapshot.keys.take(pa.array(sorted(reasons), pa.int64()))
        tables.append(
            pa.table([ids, pa.repeat(recipe.descriptor.spec, len(ids)), why, keys], schema=FAILURE_SCHEMA)
        )
    failures = pa.concat_tables(tables).sort_by([("id", "ascending"), ("spec", "ascending")])
    return Record(record.recipes | new, failures)
