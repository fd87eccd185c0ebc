"""Which images are twins: the same scene again, in another format or exposure, or shifted by a pixel or two.

`links` scores the pairs that one key proposes. `twin_sets` decides among the links of all the keys.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from texpipe.kernels import twins as kernels
from texpipe.kernels.agreement import REACH, STEPS
from texpipe.kernels.signatures import BINS, CELLS, CENTRE, WHOLE
from texpipe.kernels.twins import PHASES, STRENGTHS, TURNS

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]


class Key(NamedTuple):
    view: int
    kind: int


KEYS = (Key(WHOLE, TURNS), Key(CENTRE, STRENGTHS), Key(WHOLE, PHASES))
EXHAUSTIVE = 40_000  # up to this many images, every pair of keys is compared
TABLES = {PHASES: 32, STRENGTHS: 96, TURNS: 96}  # beyond it, the rounds of hashing for each kind of key
NEIGHBOURS = 12  # that each key may propose for an image

# Agreements, of the whole and of the centre. Unrelated images reach about 0.15.
ALIKE = np.array([0.3, 0.4], np.float32)
RELATED = 0.22  # of the whole, without which equal centres are only a shared stamp
SAME = 0.8  # in both views: twins, however many there are
CROWD = 8  # what an image shares with this many others is a template
BEYOND_CROWD = 0.5  # the share of what the template leaves on which twins must agree
MOSTLY_TEMPLATE = 0.6  # a whole view that a crowd shares so far tells only how the part was placed
LARGEST_SET = 16  # of images that are not the `SAME`
FAMILY_SHARE = 1 / 12
LARGEST_FAMILY = 64
LEAST_DETAIL = 25  # cells


class Links(NamedTuple):
    pairs: Integers  # (n, 2), the lower row first
    scores: Floats  # (n, 2), by view


def links(facts: NDArray[np.void], codes: NDArray[np.uint8], keys: Sequence[Key]) -> Links:
    """The related pairs that `keys` lead to, among the signatures with these `facts` and `codes`."""
    detail = np.stack([facts["whole_detail"], facts["centre_detail"]], axis=1)
    # Two pixels are two cells of a small image. Large ones get some slack for loose cropping.
    cells = 2 * CELLS / np.minimum(facts["height"], facts["width"])
    reaches = np.clip(np.ceil(STEPS * cells), 2, REACH).astype(np.int64)
    linked, found = np.full((len(codes), 13), -1, np.int32), []
    for key in keys:
        rows = np.flatnonzero(detail[:, key.view] >= LEAST_DETAIL)
        found.append(
            Links(*kernels.link(codes, reaches, rows, *_neighbours(codes, rows, key), linked, RELATED))
        )
    pairs, scores = _joined(found)
    # Chance agrees more often where there is little to compare, as in tiny or mostly flat images.
    cells = detail[pairs].min(axis=1)
    needed = np.minimum(8 / np.sqrt(np.maximum(cells, 1)), SAME)
    scores[(cells < LEAST_DETAIL) | ((needed > ALIKE) & (scores < needed))] = 0
    return Links(pairs, scores)


def twin_sets(found: Sequence[Links], count: int) -> Integers:
    """For each of `count` images, the first of its twins and itself."""
    pairs, scores = _joined(found)
    same = scores.min(axis=1) > SAME
    # A family of related images is no template if it is a small part of the dataset.
    families = kernels.join(count, pairs, count)
    small = np.bincount(families)[families[pairs[:, 0]]] <= min(count * FAMILY_SHARE, LARGEST_FAMILY)
    same |= small & (scores > ALIKE).all(axis=1)
    sets = kernels.join(count, pairs[same], count)
    # From here on, images that are the same count as one, so that copies make no crowd.
    order = np.argsort(-scores.sum(axis=1), kind="stable")
    pairs, scores = np.sort(sets[pairs[order]], axis=1), scores[order]
    kept = np.sort(_distinct(pairs))
    kept = kept[pairs[kept, 0] != pairs[kept, 1]]
    pairs, scores = pairs[kept], scores[kept]
    shared = np.stack([_shared(pairs, scores[:, view], count) for view in (WHOLE, CENTRE)], axis=1)
    needed = np.where(shared > RELATED, shared + BEYOND_CROWD * (1 - shared), ALIKE)
    needed[shared[:, WHOLE] > MOSTLY_TEMPLATE, WHOLE] = np.inf
    twins = (scores > needed).any(axis=1) & (scores[:, WHOLE] > RELATED)
    return kernels.join(count, pairs[twins], LARGEST_SET)[sets]


def _neighbours(
    codes: NDArray[np.uint8], rows: Integers, key: Key
) -> tuple[NDArray[np.int32], NDArray[np.uint16]]:
    """For each of `rows`, the positions of the nearest among them by one key, and their distances."""
    words = np.empty((len(rows), kernels.WORDS), np.uint64)
    for start in range(0, len(rows), 4096):
        some = codes[rows[start : start + 4096]]
        bits = np.zeros_like(some)
        kernels.fill_keys(some, key.view, key.kind, bits)
        words[start : start + 4096] = np.packbits(bits, axis=1).view(np.uint64)
    neighbours = np.full((len(rows), NEIGHBOURS), -1, np.int32)
    distances = np.full(neighbours.shape, kernels.NEAR, np.uint16)
    if len(rows) <= EXHAUSTIVE:
        kernels.compare_all(words, neighbours, distances)
    else:
        random = np.random.default_rng(0)
        for _ in range(TABLES[key.kind]):
            sampled = random.choice(BINS, len(rows).bit_length() - 4, replace=False)
            kernels.compare_buckets(words, sampled, neighbours, distances)
    return neighbours, distances


def _shared(pairs: Integers, scores: Floats, count: int) -> Floats:
    """For each pair, the most that either image has in common with a crowd."""
    rows, both = pairs.ravel(), np.repeat(scores, 2)
    order = np.lexsort((-both, rows))
    sizes = np.bincount(rows, minlength=count)
    crowded = sizes >= CROWD
    level = np.zeros(count, np.float32)
    level[crowded] = both[order[(np.cumsum(sizes) - sizes)[crowded] + CROWD - 1]]
    return np.asarray(level[pairs].max(axis=1))


def _joined(found: Sequence[Links]) -> Links:
    return Links(*map(np.concatenate, zip(*found, strict=True)))


def _distinct(pairs: Integers) -> Integers:
    """Where each pair first occurs."""
    return np.asarray(np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_index=True)[1])
