"""`texpipe status`: what a store holds."""

import pyarrow.compute as pc

from texpipe.pipeline.failures import EMPTY
from texpipe.pipeline.twins.signing import feature_segments
from texpipe.store.extractions import count_rows, load_record
from texpipe.store.located import locate
from texpipe.store.parts import with_parts
from texpipe.store.snapshots import open_snapshot
from texpipe.store.state import Bundle, Json
from texpipe.store.store import Store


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
        "format": store.read_format(),
        "log_entries": state.number,
        "segments": len(feature_segments(state)),
        "bytes": sum(bundle.size for bundle in with_parts(store, state.bundles.values())),
        "datasets": [
            _dataset(store, bundle) for bundle in sorted(state.of_kind("manifests"), key=lambda b: b.name)
        ],
        "recipes": list(recipes.values()),
    }


def _dataset(store: Store, manifest: Bundle) -> Json:
    snapshot, record = open_snapshot(store, manifest), load_record(store, manifest.name)
    specs, labels = [], set[str]()
    for spec, recipe in sorted(record.recipes.items()):
        counts = count_rows(locate(snapshot, recipe["key"]), record, spec)
        specs.append({"spec": spec, "rows": counts.rows, "failed": counts.failed, "to_do": counts.to_do})
    for _, piece in snapshot.pieces(["label"]):
        labels.update(piece.images["label"].unique().drop_null().to_pylist())
    failures = record.failures.filter(pc.not_equal(record.failures["reason"], EMPTY))
    return {
        "name": snapshot.name,
        "location": snapshot.options.location,
        "images": snapshot.n_images,
        "regions": len(snapshot.keys),
        "classes": len(labels),
        "specs": specs,
        "failures": failures.drop_columns("key").to_pylist(),
    }
