"""Faults of a dataset that change what a figure means, as sentences for its user."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from texpipe.evaluation.samples import Integers, Samples, Split, renumbered
from texpipe.evaluation.units import pairs, straddling

_NAMED = 3  # examples in a sentence
_MANY_VALUES = 5


def some(names: Sequence[str], total: int | None = None) -> str:
    """The first few names of `total`, which is by default all of them."""
    more = (len(names) if total is None else total) - len(names[:_NAMED])
    return ", ".join(names[:_NAMED]) + (f" and {more:,} more" if more else "")


def by_set(sets: Integers, rows: Integers) -> list[Integers]:
    """Some rows, parted by the set that each is in."""
    rows = rows[np.argsort(sets[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(sets[rows])) + 1) if len(rows) else []


def conflicts(samples: Samples) -> list[Integers]:
    """The rows of each set of twins whose labels differ."""
    twins = renumbered(samples.twins)
    return by_set(twins, np.flatnonzero(straddling(twins, samples.labels)))


def conflicting_labels(samples: Samples, id_of: Callable[[int], str]) -> Iterator[str]:
    if found := conflicts(samples):
        firsts = [
            rows[np.sort(np.unique(samples.labels[rows], return_index=True)[1])] for rows in found[:_NAMED]
        ]
        named = some([" = ".join(map(id_of, rows[:_NAMED].tolist())) for rows in firsts], len(found))
        yield f"Identical or twin images with different labels, of which one must be wrong: {named}."


def groups_on_both_sides(samples: Samples, splits: Sequence[Split]) -> tuple[int, int]:
    """In the worst split, how many groups have training and test rows; and how many groups it has."""
    if (groups := samples.groups) is None:
        return 0, 0
    if samples.values is None and np.bincount(pairs(groups + 1, samples.labels)[1]).max() < 2:
        return 0, 0  # each class is one group
    sides = [[set(np.unique(groups[side]).tolist()) - {-1} for side in (s.train, s.test)] for s in splits]
    return max((len(train & test), len(train | test)) for train, test in sides)


def leaking_twins(tested: int) -> Iterator[str]:
    if tested:
        yield (
            f"Test images with a twin in training, that is, the same scene again: {tested:,}. They "
            "flatter the figure; --protocol kfold keeps twins on one side."
        )


def leaking_groups(shared: int, total: int) -> Iterator[str]:
    if shared:
        yield (
            f"{shared:,} of {total:,} groups are on both sides of the split, so the figure says little about "
            "new groups; --protocol kfold holds them out."
        )


def blank_images(ids: Sequence[str]) -> Iterator[str]:
    if ids:
        yield f"Blank images, which have one value throughout and so no texture: {some(ids)}."


def lost_classes(listed: Sequence[str], left: Sequence[str]) -> Iterator[str]:
    if classes := sorted(set(listed) - set(left)):
        yield f"Classes that are missing, because all their images failed: {some([*map(repr, classes)])}."


def measurements(classes: Sequence[str]) -> Iterator[str]:
    """Numbered classes are common, so whole numbers must be many, and more than a plain count."""
    try:
        values = np.array([float(name.replace(",", ".")) for name in classes])
    except ValueError:
        return
    if len(values) > 2 and np.isfinite(values).all():
        sparse = np.ptp(values) > 2 * len(values)
        if (values % 1).any() or (sparse and len(values) >= _MANY_VALUES):
            yield "The labels look like measurements; to predict them as numbers, add --target label."
