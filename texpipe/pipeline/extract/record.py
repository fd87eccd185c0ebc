"""Extracting a whole dataset, and recording in the store which recipes it has."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.extract.compute import Computed, fulfil
from texpipe.pipeline.failures import EMPTY
from texpipe.pipeline.scan.run import Scan
from texpipe.recipes.recipe import Recipe
from texpipe.store.extractions import FAILURE_SCHEMA, Record, commit_record, load_record
from texpipe.store.log import Superseded
from texpipe.store.matching import first_places, places_among
from texpipe.store.segments import DIGEST
from texpipe.store.store import Store


def extract_all(scanned: Scan, recipes: Sequence[Recipe], store: Store, dispatcher: Dispatcher) -> Computed:
    snapshot = scanned.parted
    record = load_record(store, snapshot.name)
    empty = {recipe: _known_empty(record, scanned.bound(recipe)) for recipe in recipes}
    computed = fulfil(
        scanned, {r: partial(_is_not_among, keys) for r, keys in empty.items()}, store, dispatcher
    )
    for recipe, known in empty.items():
        for span, keys in snapshot.keys.pieces() if len(known) else ():
            rows = span.start + np.flatnonzero(~_is_not_among(known, span, keys))
            computed.failures[recipe] |= dict.fromkeys(rows.tolist(), EMPTY)
    while scanned.stored:
        with suppress(Superseded):  # another run recorded its own recipes meanwhile
            before = load_record(store, snapshot.name)
            if (after := _updated(before, scanned, computed)) != before:
                commit_record(store, snapshot.name, after, store.state.generation)
            repair = store.state.named("repairs", snapshot.name)
            if repair and set(repair.meta["specs"]) <= {recipe.descriptor.spec for recipe in recipes}:
                store.log.commit(remove=[repair.folder])
            break
    return computed


def _known_empty(record: Record, recipe: Recipe) -> pa.Array:
    """Unlike a failure, an empty patch is not worth another try."""
    spec, failures = recipe.descriptor.spec, record.failures
    if record.recipes.get(spec, {}).get("key") != recipe.key:
        return pa.array([], DIGEST)
    known = failures.filter(pc.and_(pc.equal(failures["spec"], spec), pc.equal(failures["reason"], EMPTY)))
    return known["key"].combine_chunks()


def _is_not_among(known: pa.Array, _span: slice, keys: pa.Array) -> NDArray[np.bool_]:
    return first_places(keys, known) < 0


def _updated(record: Record, scanned: Scan, computed: Computed) -> Record:
    snapshot = scanned.parted
    new = {r.descriptor.spec: {"key": r.key, "terms": r.terms} for r in map(scanned.bound, computed.failures)}
    old = record.failures.filter(pc.invert(pc.is_in(record.failures["spec"], pa.array(list(new)))))
    if len(old):
        present = places_among(old["key"].combine_chunks(), (keys for _, keys in snapshot.keys.pieces())) >= 0
        old = old.filter(present | (np.asarray(old["key"].is_null()) & bool(scanned.unreadable)))
    tables = [old]
    for recipe, reasons in computed.failures.items():
        about = snapshot.about(np.array(rows := sorted(reasons), np.int64))
        columns = [
            about["id"],
            [recipe.descriptor.spec] * len(rows),
            [reasons[row] for row in rows],
            about["key"],
        ]
        tables.append(pa.table(columns, schema=FAILURE_SCHEMA))
    failures = pa.concat_tables(tables).sort_by([("id", "ascending"), ("spec", "ascending")])
    return Record(record.recipes | new, failures)
