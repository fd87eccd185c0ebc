"""The road for descriptors that take several images at once: images wait here until a batch is full."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sized
from typing import NamedTuple

from texpipe.descriptors.batched import Batched
from texpipe.images.objects import Marked
from texpipe.images.picture import Decoded, Picture
from texpipe.recipes.recipe import Recipe
from texpipe.recipes.road import Row, Timed, row_of, shown


class _Waiting[Place](NamedTuple):
    place: Place
    staged: Sized
    seconds: float


def is_batched(recipe: Recipe) -> bool:
    return isinstance(recipe.descriptor, Batched)


class Queue[Place]:
    """What an image raises is its own outcome. What the descriptor raises is no image's, and is passed on."""

    def __init__(self) -> None:
        self._waiting: dict[Batched, list[_Waiting[Place]]] = defaultdict(list)
        self._outcomes: dict[Place, Timed | Exception] = {}

    def add(self, place: Place, recipe: Recipe, image: Decoded | Picture | Marked, key: bytes = b"") -> None:
        """`place` names the outcome. `key` identifies the image, and seeds its noise."""
        method = recipe.descriptor
        assert isinstance(method, Batched)
        full, waiting = method.load(), self._waiting[method]
        try:
            image = image.alone() if isinstance(image, Marked) else image
            seen = shown(recipe, image, key) if isinstance(image, Decoded) else None
            start = time.perf_counter()
            if seen is None:
                self._outcomes[place] = Timed(row_of(recipe, image), time.perf_counter() - start)
            else:
                waiting.append(_Waiting(place, method.stage(*seen[:2]), time.perf_counter() - start))
        except Exception as error:
            self._outcomes[place] = error
        if sum(len(each.staged) for each in waiting) >= full:
            self._describe(method)

    def finish(self) -> dict[Place, Timed | Exception]:
        """The outcome of everything that was added, in no order."""
        for method in list(self._waiting):
            self._describe(method)
        return self._outcomes

    def _describe(self, method: Batched) -> None:
        waiting, start = self._waiting.pop(method), time.perf_counter()
        rows = method.describe_staged([each.staged for each in waiting])
        share = (time.perf_counter() - start) / max(1, sum(len(each.staged) for each in waiting))
        for (place, staged, seconds), row in zip(waiting, rows, strict=True):
            self._outcomes[place] = Timed(row, seconds + share * len(staged))


def rows_of(recipe: Recipe, images: Iterable[Decoded | Picture]) -> Iterator[Row | Exception]:
    """`row_of` for each image in turn, or what it raised. Any descriptor will do."""
    if is_batched(recipe):
        queue = Queue[int]()
        for place, image in enumerate(images):
            queue.add(place, recipe, image)
        for _, outcome in sorted(queue.finish().items()):
            yield outcome if isinstance(outcome, Exception) else outcome.row
        return
    for image in images:
        try:
            yield row_of(recipe, image)
        except Exception as error:
            yield error
