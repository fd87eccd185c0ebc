"""Which image a mask belongs to, by their names and folders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from texpipe.datasets import names, words
from texpipe.images.suffixes import IMAGES

Key = tuple[str, ...]
_NO_FAMILY = words.MASK | words.TOOLS


class Owners:
    """Finds images by the name of a mask, in the folders whose path holds all that the mask's does."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._rows: dict[Key, dict[str, list[int]]] = defaultdict(dict)  # by name, then folder
        folders = set()
        for row, path in enumerate(ids):
            folder, _, name = path.rpartition("/")
            self._rows[_key(_words(name))].setdefault(folder, []).append(row)
            folders.add(folder)
        self._places = {folder: _places(folder) for folder in folders}
        self._holding: dict[str, set[str]] = defaultdict(set)
        for folder, places in self._places.items():
            for place in places:
                self._holding[place].add(folder)
        self._all, self._fitting = folders, cache(self._find_fitting)

    def of(self, mask: str, *, loosely: bool) -> list[int]:
        """The rows of the image, in each format that it has; none if there is no one best match.

        `loosely` also finds `7.png` for `7_crack.png` and `7/0.png`, as an image's several masks are named.
        """
        folder, _, name = mask.rpartition("/")
        for home, key in _guesses(folder, _words(name), loosely=loosely):
            rows = self._rows.get(key, {})
            if home in rows:
                return rows[home]
            if fitting := rows.keys() & self._fitting(home):
                # The nearest folder is best. Among equals, sound parts have no defects to mark.
                ranks = {
                    f: (len(self._places[f]), any(map(words.is_sound, self._places[f]))) for f in fitting
                }
                least = min(ranks.values())
                best = [found for found, rank in ranks.items() if rank == least]
                return rows[best[0]] if len(best) == 1 else []
        return []

    def _find_fitting(self, folder: str) -> set[str]:
        holding = sorted((self._holding[place] for place in _places(folder)), key=len)
        return set.intersection(*holding) if holding else self._all


def family_of(path: str, *, mask: bool) -> str | None:
    """What a file's name shares with that of any strict partner. None for a mask that could have several."""
    name = _words(path.rpartition("/")[2])
    keys = [key for _, key in _guesses("", name, loosely=False)] if mask else [_key(name)]
    found = {" ".join(word for word in key if word not in _NO_FAMILY) for key in keys}
    return found.pop() if len(found) == 1 else None


def _guesses(folder: str, name: Key, *, loosely: bool) -> Iterator[tuple[str, Key]]:
    """Where the image could be, and what it could be called, the likeliest first."""
    marks = [at for at, word in enumerate(name) if word in words.MASK]
    outer, _, inner = folder.rpartition("/")
    if loosely and (own := _key(_words(inner))) and own[-1] not in words.MASK:
        yield outer, own
    if marks and marks[-1]:
        yield folder, _key(name[: marks[-1]])  # as in `7_mask2.png`
    if marks and marks[-1] > 1 and name[marks[-1] - 1] in words.TOOLS:
        yield folder, _key(name[: marks[-1] - 1])
    if marks:
        yield folder, _key(name[: marks[-1]] + name[marks[-1] + 1 :])
    yield folder, _key(name)
    if loosely:
        yield from ((folder, _key(name[:end])) for end in range(len(name) - 1, 0, -1))
        yield folder, _key(_words(outer.rpartition("/")[2]))  # as in `7/masks/a.png`


def _words(name: str) -> Key:
    name = names.stem(name)
    return words.words_of(names.stem(name) if name.lower().endswith(IMAGES) else name)  # as in `7.jpg.png`


def _key(name: Key) -> Key:
    return tuple(word for word in name if word not in words.IMAGE)


def _places(folder: str) -> frozenset[str]:
    """The names in a path that an image and its mask have in common: `train_masks` is `train`."""
    found = []
    for name in filter(None, folder.split("/")):
        marked = not words.MASK.isdisjoint(words.words_of(name))
        side = words.side_of(name)
        if marked or (side and not words.without_side(name)):
            found.append(side)
        elif not words.is_wrapper(name):
            found.append("_".join(_key(words.words_of(name))) or name)
    return frozenset(filter(None, found))
