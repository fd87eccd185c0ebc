"""Finding damage in a store, and mending its log."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from texpipe.store import log
from texpipe.store.objects import Objects
from texpipe.store.state import Bundle
from texpipe.store.store import MARKER, MARKER_TEXT, Store


class Damage(NamedTuple):
    path: str
    problem: str
    remedy: bytes | None = None  # for the marker and the log: what belongs there, or None for nothing


def check_bundles(store: Store, bundles: Sequence[Bundle]) -> list[Damage]:
    fetched = ((f"{b.folder}/{name}", store.fetch(b, name)) for b in bundles for name in b.objects)
    return [Damage(path, data) for path, data in fetched if isinstance(data, str)]


def check_log(store: Store) -> list[Damage]:
    """Damage to the marker, to any entry or its copy, and to any checkpoint."""
    objects = store.objects
    found = [] if store.has_marker() else [Damage(MARKER, "missing or damaged", MARKER_TEXT)]
    checkpoints = log.numbers_in(objects, log.CHECKPOINTS)
    for number in checkpoints:
        path = log.path_of(log.CHECKPOINTS, number)
        data = objects.get(path)
        if data is not None and log.unseal(data, number) is None:
            found.append(Damage(path, "damaged"))
    numbers = range(1, max([log.last_number(objects), *checkpoints]) + 1)
    with ThreadPoolExecutor(8) as pool:
        for damages in pool.map(lambda number: list(_check_entry(objects, number)), numbers):
            found += damages
    return found


def mend_log(store: Store, damages: Sequence[Damage]) -> None:
    for damage in damages:
        if damage.remedy is None:
            store.objects.delete(damage.path)
        else:
            store.objects.put(damage.path, damage.remedy)


def _check_entry(objects: Objects, number: int) -> Iterator[Damage]:
    paths = [log.path_of(folder, number) for folder in (log.ENTRIES, log.COPIES)]
    entry, copy = (objects.get(path) for path in paths)
    # With both gone the entry becomes an empty one, and what it committed is computed again.
    sound = next(
        (data for data in (entry, copy) if log.unseal(data, number)), log.seal(log.new_entry(number))
    )
    if entry != sound:
        yield Damage(paths[0], "missing" if entry is None else "damaged", sound)
    if copy not in (None, sound):  # a writer that dies between the two puts leaves no copy
        yield Damage(paths[1], "damaged", sound)
