"""Lists of specs, and parameter grids, expanded to plain specs."""

import math
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from itertools import product
from typing import Any

from texpipe import specs
from texpipe.catalog.document import Document, Place
from texpipe.catalog.schema import GridEntry
from texpipe.errors import InputError, unknown

MAX_GRID = 1000

# Inside [ ], YAML cuts `ambp:rings=8x1,levels=0` and `blur:1,2` at the comma. No spec starts like the rest.
_REST_OF_A_SPEC = re.compile(r"\w+\s*=.*|[\d.]+(e-?\d+)?%?")


def read_specs(
    document: Document, place: Place, names: Mapping[str, str], check: Callable[[str], object]
) -> tuple[str, ...]:
    """The distinct specs at a place, where an item is a spec, one of `names`, or a grid over either."""
    written = document.raw(place)
    places = [(*place, index) for index in range(len(written))] if isinstance(written, list) else [place]
    found: list[tuple[Place, str]] = []
    for item in places if written else []:
        if _is_grid(document.raw(item)):
            entry = document.read(item, GridEntry)
            with document.at(*item):
                found += [(item, spec) for spec in _expand(names.get(entry.spec, entry.spec), entry.grid)]
            continue
        text = document.text(item)
        if found and text not in names and ":" in found[-1][1] and _REST_OF_A_SPEC.fullmatch(text):
            found[-1] = (found[-1][0], f"{found[-1][1]},{text}")
        else:
            found.append((item, names.get(text, text)))
    for item, spec in found:
        with document.at(*item):
            try:
                check(spec)
            except InputError:
                if get_close_matches(spec, names, cutoff=0.75):
                    raise unknown("name", spec, names) from None
                raise
    return tuple(dict.fromkeys(spec for _, spec in found))


def _is_grid(item: Any) -> bool:
    return isinstance(item, dict) and bool(item.keys() & GridEntry.model_fields.keys())


def _expand(spec: str, grid: Mapping[str, list[str]]) -> list[str]:
    if (size := math.prod(map(len, grid.values()))) > MAX_GRID:
        raise InputError(f"the grid has {size:,} points; the limit is {MAX_GRID:,}")
    name, fixed = specs.split(spec)
    return [
        specs.join(name, fixed | dict(zip(grid, point, strict=True))) for point in product(*grid.values())
    ]
