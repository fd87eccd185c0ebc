"""The create-only log. Putting the next entry commits; nothing else makes an object part of the store."""

import hashlib
import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from texpipe.errors import StoreError, TransientError
from texpipe.store.objects import Objects
from texpipe.store.state import Bundle, Json, State
from texpipe.store.unique import unique_name

ENTRIES = "log"
COPIES = "log-copies"  # they reveal a lost last entry, and let a damaged one be restored
CHECKPOINTS = "checkpoints"
CHECKPOINT_EVERY = 500


class Superseded(Exception):
    """Another writer changed what a conditional commit was planned on."""


def damage(location: str, path: str, problem: str) -> StoreError:
    return StoreError(f"{location}/{path} is {problem}; run: texpipe verify --repair --store {location}")


def path_of(folder: str, number: int) -> str:
    return f"{folder}/{number:012d}.json"


def numbers_in(objects: Objects, folder: str, after: int = 0) -> list[int]:
    stems = (
        p.removeprefix(f"{folder}/").removesuffix(".json")
        for p in objects.children(folder, path_of(folder, after))
    )
    return [int(stem) for stem in stems if stem.isdecimal()]


def last_number(objects: Objects, after: int = 0) -> int:
    return max([after, *numbers_in(objects, COPIES, after), *numbers_in(objects, ENTRIES, after)])


def seal(body: Json) -> bytes:
    text = json.dumps(body, separators=(",", ":"))
    return f'{{"sha256":"{hashlib.sha256(text.encode()).hexdigest()}","body":{text}}}'.encode()


def unseal(data: bytes | None, number: int) -> Json | None:
    """The body of entry or checkpoint `number`, or None if a single bit differs from what was sealed."""
    with suppress(ValueError, KeyError, TypeError):
        body: Json = json.loads(data or b"")["body"]
        if seal(body) == data and body["number"] == number:
            return body
    return None


def new_entry(
    number: int, add: Sequence[Bundle] = (), remove: Sequence[str] = (), delete: Sequence[str] = ()
) -> Json:
    changes = {"add": [vars(bundle) for bundle in add], "remove": list(remove), "delete": list(delete)}
    return {"number": number, "id": unique_name(), "time": time.time(), **changes}


class Log:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        # A writer reads every entry after the one that it started from, so it knows of all that were its own.
        self._deleted: set[str] = set()
        checkpoints = numbers_in(objects, CHECKPOINTS)
        self.state = State.from_json(self._read(CHECKPOINTS, checkpoints[-1])) if checkpoints else State()
        self.refresh()

    def refresh(self) -> None:
        """Apply what other writers have committed."""
        numbers = range(self.state.number + 1, last_number(self.objects, self.state.number) + 1)
        with ThreadPoolExecutor(8) as pool:
            for entry in pool.map(lambda number: self._read(ENTRIES, number), numbers, buffersize=32):
                self.state.apply(entry)
                self._deleted.update(entry.get("delete", ()))

    def commit(
        self,
        add: Sequence[Bundle] = (),
        remove: Sequence[str] = (),
        *,
        delete: Sequence[str] = (),
        needs: Sequence[str] = (),
        generation: int | None = None,
    ) -> None:
        """Append one entry; with `generation`, only while the state still has that one.

        `needs` are the folders that the new bundles refer to. No live bundle is logged for deletion.
        """
        while True:
            if generation not in (None, self.state.generation):
                raise Superseded
            if not self._deleted.isdisjoint([*needs, *(bundle.folder for bundle in add)]):
                raise TransientError("a compaction with a short --grace removed unfinished work; run again")
            doomed = [folder for folder in delete if folder not in self.state.bundles]
            entry = new_entry(self.state.number + 1, add, remove, doomed)
            path, data = path_of(ENTRIES, entry["number"]), seal(entry)
            # A put whose reply was lost is repeated, and then conflicts with itself.
            if self.objects.create(path, data) or self.objects.get(path) == data:
                break
            self.refresh()
        self.state.apply(entry)
        self._deleted.update(doomed)
        self.objects.create(path_of(COPIES, entry["number"]), data)
        if entry["number"] % CHECKPOINT_EVERY == 0:
            self.checkpoint()

    def checkpoint(self) -> None:
        self.objects.create(path_of(CHECKPOINTS, self.state.number), seal(self.state.as_json()))

    def _read(self, folder: str, number: int) -> Json:
        path = path_of(folder, number)
        data = self.objects.get(path)
        if (body := unseal(data, number)) is None:
            raise damage(self.objects.location, path, "missing" if data is None else "damaged")
        return body
