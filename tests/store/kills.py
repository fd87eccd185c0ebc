"""Ending a piece of work at each of its writes in turn."""

from contextlib import contextmanager, suppress

import pytest

from texpipe.store.objects import Objects


class Killed(BaseException):
    pass


@contextmanager
def killed_at(step, methods=("put", "put_folder", "create", "delete")):
    """Write number `step` of this process, and every later one, never happens. Yields the writes tried."""
    tried = []

    def guarded(write):
        def attempt(objects, path, *data):
            tried.append(path)
            if len(tried) > step:
                raise Killed
            return write(objects, path, *data)

        return attempt

    with pytest.MonkeyPatch.context() as patch:
        for name in methods:
            patch.setattr(Objects, name, guarded(getattr(Objects, name)))
        with suppress(Killed):
            yield tried


def copy_store(source, target):
    source, copy = Objects(str(source)), Objects(str(target))
    for path in source.listing(""):
        copy.put(path, source.get(path))
    return copy.location
