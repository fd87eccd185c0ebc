"""Naming a scanned dataset, and committing it to the store unless that would lose something."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets.options import DatasetOptions
from texpipe.errors import InputError
from texpipe.pipeline.scan.changes import Hashed
from texpipe.pipeline.scan.listing import ListedDataset
from texpipe.store.log import Superseded
from texpipe.store.matching import Matcher
from texpipe.store.names import different_reading, known_datasets, name_for
from texpipe.store.parts import parts_of
from texpipe.store.snapshots import Parted, commit_snapshot, options_of, written
from texpipe.store.store import Store

Note = Callable[[str], None]


def check_remnant(name: str, held: int, gone: int, options: DatasetOptions) -> None:
    """A lost mount looks just like a deletion, so only the user can tell that it is one."""
    if 2 * gone > held:
        raise InputError(
            f"{gone:,} of the {held:,} images of dataset {name!r} are no longer in {options.location}, "
            "so nothing was changed. Check that all of it is mounted; if they are meant to go, run texpipe "
            "extract with --prune"
        )


def take_snapshot(
    listed: ListedDataset,
    hashed: Hashed,
    previous: Parted | None,
    store: Store,
    note: Note,
    *,
    redefine: bool,
    prune: bool,
) -> tuple[Parted, bool]:
    """The snapshot, and whether the store holds it.

    Unless told to `redefine` it, a dataset that would lose its reading, labels or images is left alone.
    """
    snapshot = Parted(store, listed.manifest.name, listed.options, tuple(hashed.parts))
    if previous is not None:
        options = replace(listed.options, name=previous.options.name or listed.options.name)
        snapshot = replace(snapshot, name=previous.name, options=options)
        differences, gone = different_reading(previous.options, options), 0
        if not prune and 2 * hashed.kept < previous.n_images:
            gone = min(previous.n_images - hashed.kept, _lost(previous, snapshot))
        if redefine:
            check_remnant(previous.name, previous.n_images, gone, options)
            if differences:
                note(f"{previous.name} is now read with another {' and '.join(differences)}.")
        elif differences:
            return snapshot, False
        elif 2 * gone > previous.n_images or hashed.relabelled:
            change = f"lack {gone:,} of its {previous.n_images:,} images"
            change = (
                change if 2 * gone > previous.n_images else f"label {hashed.relabelled:,} images otherwise"
            )
            note(f"The stored dataset {previous.name} is left as it is, though the files now {change}.")
            return snapshot, False
    return _committed(
        replace(snapshot, parts=written(store, snapshot.parts)), listed.manifest.name, note
    ), True


def _committed(snapshot: Parted, default: str, note: Note) -> Parted:
    store, options = snapshot.store, snapshot.options
    store.log.refresh()
    while True:
        with suppress(Superseded):  # another run took a name meanwhile
            snapshot = replace(snapshot, name=name_for(store, options, default))
            held = store.state.named("manifests", snapshot.name)
            if not (
                held
                and repr(options_of(held)) == repr(options)
                and parts_of(store, held) == [*snapshot.parts]
            ):
                commit_snapshot(snapshot, store.state.generation)
            namesake = known_datasets(store).get(default)
            if not held and namesake and (place := namesake.meta["options"]["location"]) != options.location:
                note(
                    f"This is stored as {snapshot.name}, since {default} is the dataset at {place}. If that "
                    f"one has moved here, say so with --name {shlex.quote(default)}."
                )
            return snapshot


def _lost(previous: Parted, now: Parted) -> int:
    """How many earlier images have a content that is nowhere now. The others were only renamed."""

    def contents(snapshot: Parted) -> Iterator[pa.Array]:
        for _, piece in snapshot.pieces(names := ["unmasked", "content", "former"]):
            yield pc.coalesce(*piece.images.select(names).columns).combine_chunks()

    earlier = Matcher(contents(previous))
    places = earlier.places(contents(now))
    return sum(int((places[span] < 0).sum()) for span in earlier.spans)
