"""Fetching the next files in threads, so that a worker does not sit out the latency of each."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice

from texpipe.datasets import locators
from texpipe.images import streams
from texpipe.images.streams import Content
from texpipe.locations import is_remote
from texpipe.stalls import any_stalled

Paths = tuple[str, str | None]  # of an image and its mask

# How far to read ahead. The bytes are reckoned from the largest file so far.
_IMAGES, _BYTES = 32, 32 << 20
# Threads cost more than a read from a fast local disk, so they start after this many slow fetches in a row.
_SLOW_FETCHES, _SLOW_SECONDS = 3, 0.0005


class ReadAhead:
    """The files of a dataset, by their text in the manifest."""

    def __init__(self, base: str) -> None:
        self._base = base
        self._coming: dict[str, Future[bytes | None]] = {}  # the files of the image in turn
        self._slow = _SLOW_FETCHES if is_remote(base) else 0
        self._largest = 0

    def fetch(self, path: str) -> Content:
        start = time.perf_counter()
        coming = self._coming.pop(path, None)
        content = (coming and coming.result()) or self._fetch(path)
        self._slow = self._slow + 1 if time.perf_counter() - start > _SLOW_SECONDS else 0
        self._largest = max(self._largest, len(content) if isinstance(content, bytes) else _BYTES)
        return content

    def in_turn(self, images: Sequence[Paths]) -> Iterator[Paths]:
        """The images, for a loop that fetches each one's files before it takes the next."""
        wary = any_stalled()  # files that stall together cost one time limit, not one each
        for done, image in enumerate(images):
            if (wary or self._slow >= _SLOW_FETCHES) and done + 1 < len(images):
                yield from self._with_threads(images[done:], _IMAGES if wary else 1)
                return
            yield image

    def _with_threads(self, images: Sequence[Paths], first_lead: int) -> Iterator[Paths]:
        threads, waiting = ThreadPoolExecutor(_IMAGES), iter(images)
        asked: deque[dict[str, Future[bytes | None]]] = deque()

        def ask(path: str) -> Future[bytes | None]:
            return threads.submit(copy_context().run, self._fetch_if_small, path)  # with the time limits

        try:
            for image in images:
                lead = min(_IMAGES, _BYTES // self._largest) if self._largest else first_lead
                for paths in islice(waiting, max(0, 1 + lead - len(asked))):
                    asked.append({path: ask(path) for path in paths if path})
                self._coming = asked.popleft()
                yield image
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            self._coming = {}

    def _fetch(self, path: str) -> Content:
        return streams.fetch_image(*locators.locate(self._base, path))

    def _fetch_if_small(self, path: str) -> bytes | None:
        content = self._fetch(path)
        if not isinstance(content, bytes | str):
            content.close()
        return content if isinstance(content, bytes) else None
