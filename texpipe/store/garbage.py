"""Deleting what nothing refers to. Ages go by the store's own clock, and no commit depends on any clock."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import get_args

from texpipe.errors import NoRoom, StoreError
from texpipe.store.disk import STAGING
from texpipe.store.log import CHECKPOINTS, ENTRIES, Superseded, path_of
from texpipe.store.parts import with_parts
from texpipe.store.state import Kind
from texpipe.store.store import Store
from texpipe.store.unique import is_unique_name


def collect_garbage(
    store: Store, grace_seconds: float, prepare: Callable[[], None] = lambda: None
) -> tuple[int, int]:
    """Delete old garbage and checkpoint the log. Returns the bytes freed and those still in their grace.

    `prepare` is called before the first write to the log, once there is room for that.
    """
    objects, cutoff = store.objects, _cutoff(store, grace_seconds)
    while True:
        store.log.refresh()
        generation, (old, waiting) = store.state.generation, _garbage(store, cutoff)
        with suppress(Superseded):  # a dataset changed, and may have taken up some of it
            # Logged before anything is deleted, so that no slow writer can commit what is about to go.
            try:
                prepare()
                if old:
                    store.log.commit(delete=list(old), generation=generation)
            except NoRoom:
                # No writer can commit on a full disk either, so the log can be told afterwards.
                store.log.refresh()
                if store.state.generation != generation:
                    continue
                _delete(store, old)
                prepare()
                store.log.commit(delete=list(old))
            break
    freed = _delete(store, old)
    with suppress(NoRoom):  # a checkpoint is only a shortcut
        store.log.checkpoint()
    for (older, (size, _)), (_, (_, superseded)) in pairwise(objects.listing(CHECKPOINTS).items()):
        if superseded < cutoff:
            objects.delete(older)
            freed += size
    return freed, waiting


def _cutoff(store: Store, grace_seconds: float) -> float:
    if not grace_seconds:
        return math.inf
    with suppress(NoRoom):
        return store.objects.now() - grace_seconds
    # A full store takes no probe, but it is no earlier than its last entry.
    return (store.objects.head(path_of(ENTRIES, store.state.number)) or (0, 0.0))[1] - grace_seconds


def _delete(store: Store, sizes: dict[str, int]) -> int:
    dead = [folder for folder in sizes if folder not in store.state.bundles]
    list(store.in_turn(store.objects.delete, dead))
    return sum(sizes[folder] for folder in dead)


def _garbage(store: Store, cutoff: float) -> tuple[dict[str, int], int]:
    """The size of each folder that is past its grace, and that of all the others together."""
    state, objects = store.state, store.objects
    logged = cache(lambda entry: (objects.head(path_of(ENTRIES, entry)) or (0, -math.inf))[1])
    young = {folder for folder, (entry, _) in state.retired.items() if logged(entry) >= cutoff}
    live = {bundle.folder for bundle in with_parts(store, state.bundles.values())}
    for folder in list(young):
        with suppress(StoreError):  # a repair retired it
            young.update(bundle.folder for bundle in with_parts(store, [state.retired[folder].bundle]))
    old, waiting = {folder: 0 for folder in state.retired if folder not in young}, 0
    for kind in (*get_args(Kind), STAGING):
        for folder in objects.children(kind):
            if folder not in live and is_unique_name(folder.partition("/")[2]):
                found = [*objects.listing(folder).values()] or [objects.head(folder) or (0, 0.0)]
                size, written = sum(size for size, _ in found), max(time for _, time in found)
                if folder in old or (folder not in young and written < cutoff):
                    old[folder] = size
                else:
                    waiting += size
    return old, waiting
