"""Finding damage in a store, and mending its log."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from texpipe.store import log
from texpipe.store.objects import Objects
from texpipe.store.state import Bundle, Json
from texpipe.store.store import MARKER, MARKER_TEXT, Store
from texpipe.store.unique import unique_name


class Damage(NamedTuple):
    path: str
    problem: str
    remedy: bytes | None = None  # for the marker and the log: what belongs there, or None for nothing


def check_bundles(store: Store, bundles: Sequence[Bundle]) -> list[Damage]:
    fetched = ((f"{b.folder}/{name}", store.fetch(b, name)) for b in bundles for name in b.objects)
    return [Damage(path, data) for path, data in fetched if isinstance(data, str)]


def check_log(store: Store) -> list[Damage]:
    """Damage to the marker, and to what readers need of the log: all from its newest sound checkpoint."""
    objects = store.objects
    found = [] if store.read_format() else [Damage(MARKER, "missing or damaged", MARKER_TEXT)]
    checkpoints, first = log.numbers_in(objects, log.CHECKPOINTS), 1
    for number in reversed(checkpoints):
        path = log.path_of(log.CHECKPOINTS, number)
        if log.unseal(data := objects.get(path), number):
            first = max(number, 1)
            break
        if data is not None:
            found.append(Damage(path, "damaged"))
    numbers = range(first, max([log.last_number(objects, first - 1), *checkpoints]) + 1)
    for damages in store.in_turn(lambda number: list(_check_entry(objects, number)), numbers):
        found += damages
    return found


def repair_note(name: str, meta: Json) -> Bundle:
    """Says in the log that a dataset is to be extracted again; or, without a name, that any may need it."""
    return Bundle(f"repairs/{unique_name()}", name, {}, meta)


def mend_log(store: Store, damages: Sequence[Damage]) -> None:
    for damage in damages:
        if damage.remedy is None:
            store.objects.delete(damage.path)
        else:
            store.objects.put(damage.path, damage.remedy)


def _check_entry(objects: Objects, number: int) -> Iterator[Damage]:
    paths = [log.path_of(folder, number) for folder in (log.ENTRIES, log.COPIES)]
    entry, copy = (objects.get(path) for path in paths)
    # With both gone the entry only asks for a repair, and what it committed is computed again.
    sound = next((data for data in (entry, copy) if log.unseal(data, number)), None) or log.seal(
        log.new_entry(number, [repair_note("", {})])
    )
    if entry != sound:
        yield Damage(paths[0], "missing" if entry is None else "damaged", sound)
    if copy not in (None, sound):  # a writer that dies between the two puts leaves no copy
        yield Damage(paths[1], "damaged", sound)
