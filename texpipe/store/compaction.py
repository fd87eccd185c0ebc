"""Merging small segments, and dropping the rows and models that no dataset has."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from texpipe.store.matching import Matcher
from texpipe.store.parts import parts_of
from texpipe.store.segments import DIGEST, dtype_of, region_keys, write_segment
from texpipe.store.selection import Selection, indexes, read_index
from texpipe.store.state import Bundle
from texpipe.store.store import Store

SEGMENT_BYTES = 64 << 20  # of features
SEGMENT_ROWS = 65_536


@dataclass(frozen=True)
class Merge:
    """A run of segments to replace."""

    store: Store
    segments: tuple[Bundle, ...]
    kept: NDArray[np.uint8]  # a bit for each of their rows
    dropped: int


def plan_merges(store: Store) -> list[Merge]:
    """The rows to keep are those of a dataset's images, once each."""
    claimed, merges = _claimed(store), []
    for key in dict.fromkeys(segment.name for segment in store.state.of_kind("segments")):
        segments = store.state.of_kind("segments", key)
        rows = Matcher(map(region_keys, indexes(store, segments)))
        first = rows.places(keys for _, keys in rows.pieces())
        masks = (
            (first[span] == np.arange(span.start, span.stop)) & _unpacked(claimed[segment.folder], [segment])
            for segment, span in zip(segments, rows.spans, strict=True)
        )
        untidy = (
            (segment, mask)
            for segment, mask in zip(segments, masks, strict=True)
            if _fullness(segment) < 0.5 or not mask.all()
        )
        for run in _runs(untidy):
            mask = np.concatenate([own for _, own in run])
            if len(run) > 1 or not mask.all():
                merges.append(Merge(store, tuple(s for s, _ in run), np.packbits(mask), int((~mask).sum())))
    return merges


def merge(plan: Merge) -> list[Bundle]:
    """Write the kept rows as one segment, or none if there are none."""
    kept = Selection(plan.store, plan.segments, np.flatnonzero(_unpacked(plan.kept, list(plan.segments))))
    if not len(kept):
        return []
    first = kept.segments[0]
    regions = read_index(kept.store, kept.segments).take(kept.places)
    meta = first.meta | {"seconds_per_image": kept.seconds_per_image}
    return [write_segment(kept.store, first.name, regions, kept.read(), meta)]


def unused_models(store: Store) -> list[Bundle]:
    """A model is committed before its rows, so a recent one may yet get some."""
    state = store.state
    used = {segment.meta["recipe"].get("model") for segment in state.of_kind("segments")}
    for record in state.of_kind("extractions"):
        used.update(recipe["terms"].get("model") for recipe in record.meta["recipes"].values())
    return [m for m in state.of_kind("models") if m.name not in used and m.folder not in state.recent]


def _claimed(store: Store) -> dict[str, NDArray[np.uint8]]:
    """For each segment, a bit for each row: whether some dataset has its image, or may turn out to."""
    state, segments = store.state, store.state.of_kind("segments")
    claimed = {s.folder: np.packbits(np.ones(s.meta["rows"], bool)) for s in segments}
    # While a repair has yet to replace a lost manifest, there is no telling which rows it wants.
    names = [b.name for b in state.of_kind("extractions") + state.of_kind("repairs")]
    if all(state.named("manifests", name) for name in names):
        # A first run commits rows before its manifest, so recent segments may yet be claimed.
        settled = [segment for segment in segments if segment.folder not in state.recent]
        contents = Matcher(index["content"].combine_chunks() for index in indexes(store, settled))
        places = contents.places(_claims(store))
        for segment, span in zip(settled, contents.spans, strict=True):
            claimed[segment.folder] = np.packbits(places[span] >= 0)
    return claimed


def _claims(store: Store) -> Iterator[pa.Array]:
    parts = (part for manifest in store.state.of_kind("manifests") for part in parts_of(store, manifest))
    for table in store.in_turn(lambda part: part.read(store, ["content", "unmasked", "former"]), parts):
        yield from (column.drop_null().cast(DIGEST).combine_chunks() for column in table.columns)


def _unpacked(bits: NDArray[np.uint8], segments: list[Bundle]) -> NDArray[np.bool_]:
    return np.unpackbits(bits, count=sum(segment.meta["rows"] for segment in segments)).view(bool)


def _runs[T](segments: Iterator[tuple[Bundle, T]]) -> Iterator[list[tuple[Bundle, T]]]:
    run: list[tuple[Bundle, T]] = []
    size = 0.0
    for segment, mask in segments:
        if run and size + _fullness(segment) > 1:
            yield run
            run, size = [], 0.0
        run.append((segment, mask))
        size += _fullness(segment)
    if run:
        yield run


def _fullness(segment: Bundle) -> float:
    row_bytes = dtype_of(segment).itemsize * segment.meta["n_bins"]
    return float(segment.meta["rows"] * max(row_bytes / SEGMENT_BYTES, 1 / SEGMENT_ROWS))
