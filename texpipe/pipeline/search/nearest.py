"""Exact k-NN over a store. Workers read the features, and only top-k lists reach the driver."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from texpipe.evaluation.neighbours import Neighbours, Search, merge
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.store.segments import Features, Rows

if TYPE_CHECKING:
    from distributed import Future

Membership = NDArray[np.bool_]  # splits x rows

QUERY_BYTES = 32 << 20  # of a block's features, and of its top-k lists
GALLERY_BYTES = 16 << 20  # read from the store before each step of a search
TASK_TERMS = 2e11  # queries x gallery rows x bins: a few seconds
MIN_TASK_TERMS = 1e8  # below this, another task costs more than it saves


class Searchable(Protocol):
    """Stored rows, such as a `Selection`."""

    def __len__(self) -> int: ...
    @property
    def n_bins(self) -> int: ...
    @property
    def places(self) -> Rows: ...
    def take(self, positions: Rows) -> Self: ...
    def read(self) -> Features: ...


def nearest_in_store(
    dispatcher: Dispatcher,
    queries: Searchable,
    wanted: Membership,
    gallery: Searchable,
    member: Membership,
    k: int,
    metric: str,
    keep: Callable[[Neighbours], Sequence[NDArray[Any]]] = tuple,
) -> list[list[NDArray[Any]]]:
    """For each split, the neighbours of its `wanted` rows in ascending order, among its `member` rows.

    They are rows and distances, or whatever less `keep` makes of each block of those.
    """
    query_rows, gallery_rows = _in_stored_order(queries, wanted), _in_stored_order(gallery, member)
    terms = len(query_rows) * len(gallery_rows) * gallery.n_bins
    n_tasks = max(
        math.ceil(terms / TASK_TERMS), min(dispatcher.cluster.size, math.ceil(terms / MIN_TASK_TERMS))
    )
    block_rows = max(1, QUERY_BYTES // max(4 * queries.n_bins, 16 * k * len(wanted)))
    n_blocks = math.ceil(len(query_rows) / block_rows)
    if (
        len(query_rows) >= len(gallery_rows) / 4
    ):  # pruning gains from a whole gallery, so cut the queries first
        n_blocks = max(n_blocks, min(n_tasks, dispatcher.cluster.size))
    blocks = np.array_split(query_rows, min(n_blocks, len(query_rows)))
    parts = np.array_split(gallery_rows, min(math.ceil(n_tasks / len(blocks)), len(gallery_rows)))
    loaded: dict[int, Future[Features]] = {}

    def start(job: tuple[int, Rows]) -> Future[Neighbours]:
        block, part = job
        # Read once, then passed from worker to worker; and again if its reader died.
        if block not in loaded or loaded[block].status == "error":
            loaded[block] = dispatcher.submit(_read, queries.take(blocks[block]))
        asked = loaded[block], wanted[:, blocks[block]]
        return dispatcher.submit(search_part, *asked, gallery.take(part), part, member[:, part], k, metric)

    answers = _Answers(wanted, keep)
    partial: dict[int, list[Neighbours]] = defaultdict(list)
    remaining = [len(parts)] * len(blocks)
    jobs = ((block, part) for block in range(len(blocks)) for part in parts)
    for (block, _), found in dispatcher.each("the neighbour search", start, jobs, len(blocks) * len(parts)):
        partial[block] = [merge([*partial[block], found])]
        remaining[block] -= 1
        if not remaining[block]:
            answers.fill(blocks[block], partial.pop(block)[0])
            del loaded[block]
    return answers.by_split


def search_part(
    queries: Features,
    wanted: Membership,
    gallery: Searchable,
    rows: Rows,
    member: Membership,
    k: int,
    metric: str,
) -> Neighbours:
    search = Search(queries, k=k, metric=metric, wanted=wanted)
    for positions, features in _large_blocks(gallery):
        search.add(features, rows[positions], member[:, positions])
    return search.result()


class _Answers:
    def __init__(self, wanted: Membership, keep: Callable[[Neighbours], Sequence[NDArray[Any]]]) -> None:
        self.wanted, self.keep = wanted, keep
        self.rows = [np.flatnonzero(split) for split in wanted]
        self.by_split: list[list[NDArray[Any]]] = [[] for _ in wanted]

    def fill(self, block: Rows, found: Neighbours) -> None:
        for split, (rows, answer) in enumerate(zip(self.rows, self.by_split, strict=True)):
            asked = self.wanted[split, block]
            kept = self.keep(Neighbours(found.rows[split, asked], found.distances[split, asked]))
            answer[:] = answer or [np.empty((len(rows), *each.shape[1:]), each.dtype) for each in kept]
            for column, values in zip(answer, kept, strict=True):
                column[np.searchsorted(rows, block[asked])] = values


def _read(rows: Searchable) -> Features:
    return rows.read()


def _in_stored_order(selection: Searchable, membership: Membership) -> Rows:
    rows = np.flatnonzero(membership.any(axis=0))
    return rows[np.argsort(selection.places[rows], kind="stable")]


def _large_blocks(gallery: Searchable) -> Iterator[tuple[Rows, Features]]:
    size = max(1, GALLERY_BYTES // (4 * gallery.n_bins))
    for start in range(0, len(gallery), size):
        positions = np.arange(start, min(start + size, len(gallery)))
        yield positions, gallery.take(positions).read()
