"""`texpipe status`: what a store holds."""

from dataclasses import replace

import pyarrow.compute as pc

from texpipe.pipeline.failures import EMPTY
from texpipe.pipeline.twins.signing import feature_segments
from texpipe.store.extractions import load_record
from texpipe.store.selection import select
from texpipe.store.snapshots import load_snapshot
from texpipe.store.state import Bundle, Json
from texpipe.store.store import FORMAT, Store


def status(location: str) -> Json:
    store = Store.open(location)
    state = store.state
    recipes: dict[str, Json] = {}
    for segment in feature_segments(state):
        totals = {"n_bins": segment.meta["n_bins"], "segments": 0, "rows": 0, "bytes": 0}
        recipe = recipes.setdefault(segment.name, segment.meta["recipe"] | totals)
        recipe["segments"] += 1
        recipe["rows"] += segment.meta["rows"]
        recipe["bytes"] += segment.size
    return {
        "store": store.location,
        "format": FORMAT,
        "log_entries": state.number,
        "segments": len(feature_segments(state)),
        "bytes": sum(bundle.size for bundle in state.bundles.values()),
        "datasets": [
            _dataset(store, bundle) for bundle in sorted(state.of_kind("manifests"), key=lambda b: b.name)
        ],
        "recipes": list(recipes.values()),
    }


def _dataset(store: Store, manifest: Bundle) -> Json:
    snapshot, record = load_snapshot(store, manifest), load_record(store, manifest.name)
    specs, empty = [], pc.equal(record.failures["reason"], EMPTY)
    failures = record.failures.filter(pc.invert(empty))
    real = replace(record, failures=failures)
    for spec, recipe in sorted(record.recipes.items()):
        found = select(store, recipe["key"], snapshot.keys).found
        lacking, n_failed = (
            int((each.failed(spec, snapshot.keys) & ~found).sum()) for each in (record, real)
        )
        rows = int(found.sum())
        specs.append({"spec": spec, "rows": rows, "failed": n_failed, "to_do": len(found) - rows - lacking})
    return {
        "name": snapshot.name,
        "location": snapshot.options.location,
        "images": len(snapshot.images),
        "regions": len(snapshot.keys),
        "classes": pc.count_distinct(snapshot.images["label"]).as_py(),
        "specs": specs,
        "failures": failures.drop_columns("key").to_pylist(),
    }
