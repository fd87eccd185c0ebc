"""Finding the level of folders that is a split, and telling what the folders above it are."""

from collections import defaultdict

from texpipe.datasets import words
from texpipe.datasets.levels import Folder, Step, at_depth, names_of


def find_split(folders: list[Folder]) -> tuple[list[Folder], list[Step | None]] | None:
    """The folders without their split, and the split of each."""
    for depth in range(max(map(len, folders))):
        steps = at_depth(folders, depth)
        if meanings := _meanings(names_of(steps)):
            rest, sides = [], []
            for folder, step in zip(folders, steps, strict=True):
                side, *label = [Step(step.level, name) for name in meanings[step.name]] if step else [None]
                rest.append((*folder[:depth], *filter(None, label), *folder[depth + 1 :]))
                sides.append(side)
            return rest, sides
    return None


def _meanings(names: set[str]) -> dict[str, tuple[str, ...]]:
    """If these names are splits, the side of each, and any class that it also holds, as `train_good` does.

    A class may be called `train`, but not beside one called `test`; `freight_train` beside `blood_test` may.
    """
    plain = {words.SPLITS.get(name.lower()) for name in names}
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if side := words.side_of(name):
            families[words.without_side(name)][name] = side
    paired = {rest: found for rest, found in families.items() if {"train"} < set(found.values())}
    if "" in paired:
        paired = {"": paired[""]}
    meanings: dict[str, tuple[str, ...]] = {name: (name,) for name in names}
    if not paired:
        sides = set(map(words.side_of, names))
        lopsided = "train" in plain and len(sides) > 1 and None not in sides  # `train` and `test_public`
        return (
            meanings if lopsided or len(plain - {None}) > 1 or (len(names) > 1 and None not in plain) else {}
        )
    for rest, found in (families if len(paired) > 1 else paired).items():
        for name, side in found.items():
            shown = name if name.lower() in words.SPLITS else side
            meanings[name] = (shown, rest) if rest and len(paired) > 1 else (shown,)
    return meanings


def holds_problems(
    above: list[Step | None], sides: list[Step | None], below: list[Step | None]
) -> bool | None:
    """Whether `a/train/b` is problem, split and class, or class, split and group. None if either could be.

    A group belongs on one side, and a class on both.
    """
    found: dict[str, dict[bool, set[str]]] = defaultdict(lambda: {True: set(), False: set()})
    for outer, side, inner in zip(above, sides, below, strict=True):
        if outer and side and inner:
            found[outer.name][words.side_of(side.name) == "train"].add(inner.name)
    if not any(each[True] & each[False] for each in found.values()):
        return False
    if words.are_verdicts(set(found)):
        return False
    trained = set[str]().union(*(each[True] for each in found.values()))
    one_class = len(trained) == 1 and any(each[False] > trained for each in found.values())
    return True if one_class or any(map(words.is_sound, trained)) else None
