"""Extracting a whole dataset, and recording in the store which recipes it has."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.compute import Computed, compute
from texpipe.pipeline.failures import failure_table
from texpipe.pipeline.scan.run import Scan
from texpipe.recipes.recipe import Recipe
from texpipe.store.extractions import FAILURE_SCHEMA, Record, commit_record, load_record
from texpipe.store.log import Superseded
from texpipe.store.store import Store


def extract_all(scanned: Scan, recipes: Sequence[Recipe], store: Store, dispatcher: Dispatcher) -> Computed:
    snapshot = scanned.snapshot
    computed = compute(scanned, dict.fromkeys(recipes, np.ones(len(snapshot.keys), bool)), store, dispatcher)
    while scanned.stored:
        with suppress(Superseded):  # another run recorded its own recipes meanwhile
            before = load_record(store, snapshot.name)
            if (after := _updated(before, scanned, computed)) != before:
                commit_record(store, snapshot.name, after, store.state.generation)
            break
    return computed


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
