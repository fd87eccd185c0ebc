"""`texpipe restore`: a dataset as it was before its last change."""

from contextlib import suppress
from dataclasses import dataclass

from texpipe.errors import InputError, StoreError, unknown
from texpipe.store.extractions import recipe_keys
from texpipe.store.integrity import check_bundles
from texpipe.store.log import Superseded
from texpipe.store.names import different_reading
from texpipe.store.parts import bundles_of, parts_of
from texpipe.store.snapshots import options_of
from texpipe.store.state import Bundle, Json, Retired
from texpipe.store.store import Store


@dataclass(frozen=True)
class Restoration:
    store: str
    dataset: str
    location: str
    images: int
    images_before: int  # 0 for a dataset that was forgotten

    def as_json(self) -> Json:
        return dict(vars(self))


def restore(location: str, name: str) -> Restoration:
    """Bring back the manifest, its recipes, and the rows and models that were dropped since."""
    store = Store.open(location)
    while True:
        with suppress(Superseded):
            state = store.state
            current = state.named("manifests", name)
            since, manifest = _earlier(store, name, current)
            gone = [bundle for entry, bundle in state.retired.values() if entry >= since]
            record = [each for each in gone if (each.kind, each.name) == ("extractions", name)][:1]
            keys = recipe_keys(
                [each.meta["recipes"] for each in record or state.of_kind("extractions", name)]
            )
            rows = [each for each in gone if each.kind in ("segments", "models") and each.name in keys]
            parts = bundles_of(parts_of(store, manifest))
            if damaged := check_bundles(store, [*parts, *record]):
                raise StoreError(
                    f"{name} cannot be restored: {location}/{damaged[0].path} is {damaged[0].problem}"
                )
            sound = [each for each in rows if not check_bundles(store, [each])]  # a repair drops the others
            store.log.commit(
                [manifest, *record, *sound],
                needs=[part.folder for part in parts],
                generation=state.generation,
            )
            before = current.meta["images"] if current else 0
            return Restoration(
                store.location, name, options_of(manifest).location, manifest.meta["images"], before
            )


def _earlier(store: Store, name: str, current: Bundle | None) -> Retired:
    retired = [each for each in store.state.retired.values() if each.bundle.kind == "manifests"]
    for each in reversed(retired):
        if each.bundle.name == name and "digest" in each.bundle.meta and not _is_like(each.bundle, current):
            return each
    if current is None:
        known = [*store.state.of_kind("manifests"), *(each.bundle for each in retired)]
        raise unknown("dataset", name, {bundle.name for bundle in known} - {"", name})
    raise InputError(
        f"{store.location} holds no earlier state of {name}; "
        "`texpipe compact` keeps one only for its grace period"
    )


def _is_like(earlier: Bundle, current: Bundle | None) -> bool:
    """Files that were only touched are no change that anyone would want undone."""
    if current is None or earlier.meta["digest"] != current.meta.get("digest"):
        return False
    before, now = options_of(earlier), options_of(current)
    return before.location == now.location and not different_reading(before, now)
