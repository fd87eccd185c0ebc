"""Outex test suites: one `images` folder, and for each problem its lists of training and test images."""

import posixpath
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from texpipe.datasets import locators, names
from texpipe.datasets.columns import PublishedSplit, refuse, with_column
from texpipe.datasets.globs import selected
from texpipe.datasets.listing import Listing
from texpipe.datasets.options import DatasetOptions
from texpipe.datasets.remarks import Remarks
from texpipe.errors import InputError

LISTS = "the Outex lists"
_LIST = re.compile(r"(.*/)?(\d{3})/(train|test|classes)\.txt", re.IGNORECASE)
_SEPARATOR = re.compile(r'[\s,;"]+')

Problems = dict[str, dict[str, str]]


def outex_problems(location: str, listing: Listing) -> Problems:
    """The ids of each problem's lists; empty unless the listing is an Outex suite."""
    suites: dict[str, Problems] = {}
    for match in filter(None, map(_LIST.fullmatch, sorted(listing.lists))):
        suites.setdefault(match[1] or "", {}).setdefault(match[2], {})[match[3].lower()] = match[0]
    suites = {
        folder: problems
        for folder, problems in suites.items()
        if any(
            pc.any(pc.starts_with(rows["id"], f"{folder}images/", ignore_case=True)).as_py()
            for rows in listing.rows
        )
    }
    if len(suites) > 1:
        raise InputError(f"{location} holds several Outex suites; give one of them: {', '.join(suites)}")
    return next(iter(suites.values()), {})


def read_outex(
    base: str, listing: Listing, problems: Problems, options: DatasetOptions, remarks: Remarks
) -> tuple[pa.Table, tuple[PublishedSplit, ...]]:
    ids = listing.images["id"].to_pylist()
    suite = posixpath.dirname(posixpath.dirname(next(iter(next(iter(problems.values())).values()))))
    folder = posixpath.join(suite, "images").lower()
    # By stem, because converted copies of a suite keep the lists of the original.
    rows = {_stem(path): row for row, path in enumerate(ids) if posixpath.dirname(path).lower() == folder}
    labels: dict[int, str] = {}
    sides: dict[tuple[str, str], list[int]] = {}
    for problem, lists in problems.items():
        if not {"train", "test"} <= set(lists):
            raise InputError(f"{base}: Outex problem {problem} needs both train.txt and test.txt")
        lines = {kind: list(_lines(base, path, listing.lists[path])) for kind, path in lists.items()}
        classes = {number: name for _, name, number in lines.get("classes", ())}
        for side in ("train", "test"):
            listed, faults = dict[int, int](), []
            for line, name, number in lines[side]:
                label = classes.get(number) if classes else str(number)
                if (row := rows.get(_stem(name))) is None:
                    faults.append(f"line {line}: {name} is not in the images folder")
                elif listed.setdefault(row, line) != line:
                    faults.append(f"line {line}: {name} is already on line {listed[row]}")
                elif label is None:
                    faults.append(f"line {line}: class {number} is not in classes.txt")
                elif labels.setdefault(row, label) != label:
                    faults.append(f"line {line}: {name} is {label} here, but {labels[row]} in another list")
            refuse(f"{base}/{lists[side]}", faults if lines[side] else ["it lists no image"])
            sides[problem, side] = sorted(listed)
    kept = sorted(labels)
    remarks.skipped["in no list"] += len(ids) - len(kept)
    remarks.sources |= {"label": LISTS, "split": LISTS}
    table = with_column(listing.images.take(kept), "label", [labels[row] for row in kept])
    chosen = selected(table["id"], options, remarks)
    left = np.array(kept)[chosen]
    return table.filter(chosen), tuple(
        PublishedSplit(p, *(np.flatnonzero(np.isin(left, sides[p, side])) for side in ("train", "test")))
        for p in problems
    )


def _stem(path: str) -> str:
    return names.stem(posixpath.basename(path.replace("\\", "/"))).lower()


def _lines(base: str, name: str, path: str) -> Iterator[tuple[int, str, int]]:
    """The line, name and class number of each entry of a list. Text above the count is a title."""
    text = locators.read_text(*locators.locate(base, path))
    rows = [(n, [*filter(None, _SEPARATOR.split(line))]) for n, line in enumerate(text.splitlines(), 1)]
    rows = [(line, words) for line, words in rows if words and not words[0].startswith("#")]
    counted = next((i for i, (_, words) in enumerate(rows) if len(words) == 1 and words[0].isdecimal()), None)
    entries = rows if counted is None else rows[counted + 1 :]
    faults = [
        f"line {line}: expected a name and a class number, found {' '.join(words)!r}"
        for line, words in entries
        if len(words) < 2 or not words[1].isdecimal()
    ]
    if counted is not None and not faults and int((count := rows[counted])[1][0]) != len(entries):
        faults.append(f"line {count[0]} promises {count[1][0]} entries, but {len(entries)} follow")
    refuse(f"{base}/{name}", faults)
    return ((line, words[0], int(words[1])) for line, words in entries)
