"""Merging small segments, and removing what nothing refers to."""

import time
from collections.abc import Iterator
from itertools import pairwise
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.store.log import CHECKPOINTS
from texpipe.store.objects import made_at
from texpipe.store.segments import DIGEST, region_keys, write_segment
from texpipe.store.selection import Selection, first_places, read_index
from texpipe.store.snapshots import MANIFEST
from texpipe.store.state import Bundle, Kind
from texpipe.store.store import Store

SEGMENT_BYTES = 64 << 20


def is_small(segment: Bundle) -> bool:
    return _feature_bytes(segment) < SEGMENT_BYTES // 2


def plan_merges(store: Store) -> list[Selection]:
    """Runs of segments to replace, each with the rows to keep: once each, those of a dataset's images."""
    claims = ["content", "unmasked", "former"]
    manifests = [store.read_table(bundle, MANIFEST, claims) for bundle in store.state.of_kind("manifests")]
    wanted = pa.chunked_array(
        [c for table in manifests for each in table.columns for c in each.drop_null().chunks], DIGEST
    )
    # While a repair has yet to replace a lost manifest, there is no telling which rows it wants.
    all_known = all(store.state.named("manifests", b.name) for b in store.state.of_kind("extractions"))
    merges: list[Selection] = []
    for key in dict.fromkeys(segment.name for segment in store.state.of_kind("segments")):
        segments = store.state.of_kind("segments", key)
        index = read_index(store, segments)
        keys = region_keys(index)
        keep = first_places(keys, keys) == np.arange(len(keys))
        sizes = [segment.meta["rows"] for segment in segments]
        # A first run commits rows before its manifest, so newer segments may yet be claimed.
        recent = np.repeat([made_at(s.folder) > store.state.datasets_changed for s in segments], sizes)
        if all_known:
            keep &= recent | pc.is_in(index["content"], wanted.combine_chunks()).to_numpy()
        masks = np.split(keep, np.cumsum(sizes)[:-1])
        kept = {segment.folder: mask for segment, mask in zip(segments, masks, strict=True)}
        for run in _runs([s for s in segments if is_small(s) or not kept[s.folder].all()]):
            mask = np.concatenate([kept[segment.folder] for segment in run])
            if len(run) > 1 or not mask.all():
                merges.append(Selection(store, tuple(run), np.flatnonzero(mask)))
    return merges


def merge(kept: Selection) -> list[Bundle]:
    """Write the kept rows as one segment, or none if there are none."""
    if not len(kept):
        return []
    first = kept.segments[0]
    regions = read_index(kept.store, kept.segments).take(kept.places)
    meta = first.meta | {"seconds_per_image": kept.seconds_per_image}
    return [write_segment(kept.store, first.name, regions, kept.read(), meta)]


def collect_garbage(store: Store, grace_seconds: float) -> tuple[int, int]:
    """Checkpoint the log and delete old garbage. Returns the bytes freed and those still in their grace."""
    # Logged before anything is deleted, so that no slow writer can commit what is about to go.
    store.log.commit(horizon=time.time() - grace_seconds)
    store.log.checkpoint()
    state, objects = store.state, store.objects
    freed = waiting = 0
    for kind in (*get_args(Kind), "staging"):
        for folder in set(objects.children(kind)) - state.bundles.keys():
            size = sum(size for size, _ in objects.listing(folder).values())
            if folder not in state.retired and made_at(folder) < state.horizon:
                objects.delete(folder)
                freed += size
            else:
                waiting += size
    for (older, (size, _)), (_, (_, superseded)) in pairwise(objects.listing(CHECKPOINTS).items()):
        if superseded < state.horizon:
            objects.delete(older)
            freed += size
    return freed, waiting


def _runs(segments: list[Bundle]) -> Iterator[list[Bundle]]:
    run: list[Bundle] = []
    size = 0
    for segment in segments:
        if run and size + _feature_bytes(segment) > SEGMENT_BYTES:
            yield run
            run, size = [], 0
        run.append(segment)
        size += _feature_bytes(segment)
    if run:
        yield run


def _feature_bytes(segment: Bundle) -> int:
    return int(4 * segment.meta["rows"] * segment.meta["n_bins"])
