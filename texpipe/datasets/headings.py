"""Which column of a manifest holds what."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.datasets import words
from texpipe.datasets.cells import Sheet
from texpipe.datasets.columns import set_aside, with_column
from texpipe.datasets.options import NONE, DatasetOptions
from texpipe.datasets.remarks import Remarks
from texpipe.errors import InputError, unknown


def _spelled(nouns: str, endings: str) -> list[str]:
    return [noun + ending.strip("-") for noun in nouns.split() for ending in endings.split()]


# Each list starts with the surest heading.
_USUAL = {
    "path": [
        *_spelled("path filepath filename file fname relativepath relpath fullpath", "- s"),
        *_spelled("image img picture photo", "path filepath filename file - name s url id"),
        *("uri", "url", "fileid", "idcode", "id", "name"),
    ],
    "label": [
        *_spelled("label class", "- name s label id"),
        *_spelled("category defect diagnosis", "- name type class id"),
        *("choice", "target", "dx", "species", "groundtruth"),
    ],
    "group": _spelled("group patient subject case specimen slide lesion", "- id"),
    "split": ["split", "set", "subset", "partition", "phase", "usage", "datasplit", "dataset", "fold"],
    "mask": ["mask"],
    "annotations": _spelled("mask annotation segmentation", "path file filename name - s"),
    "problem": ["problem", "object", "category", "product"],
}


def header_row(rows: Iterable[Sequence[str]], options: DatasetOptions) -> tuple[bool, int] | None:
    """Whether the header is only a guess, and its row. A title such as `Name: Ann` may come before it."""
    filled = [(at, cells) for at, row in enumerate(rows) if (cells := [c.strip() for c in row if c.strip()])]
    found = []
    for (at, cells), (_, following) in pairwise([*filled, (0, [])]):
        keys = set(map(_key, cells))
        roles = {role for role, usual in _USUAL.items() if not keys.isdisjoint(usual)}
        if options.path_from is not None:
            found += [(False, at)] * (_key(options.path_from) in keys)
        elif "path" in map(str.lower, cells) or {"path"} < roles:
            found.append((False, at))
        elif "path" in roles and len(cells) >= len(following):
            found.append((True, at))
    return min(found, default=None)


def no_path_column(options: DatasetOptions, found: str) -> InputError:
    return InputError(
        f"{options.location} has no column called {options.path_from or 'path'} ({found}); "
        "expected a header such as path,label, or --path-from with the heading of the images' column"
    )


def find_roles(
    sheet: Sheet, options: DatasetOptions, remarks: Remarks
) -> tuple[Callable[[pa.Table], pa.Table], dict[str, str]]:
    """What gives some rows a text column for each role, and the heading that each role is taken from.

    A column with another heading is copied, so that it stays an attribute.
    """
    chosen = options.choices | {"path": options.path_from, "mask": options.mask_from}
    roles = {role: _chosen(sheet, role, choice, options) for role, choice in chosen.items() if choice}
    for role in _USUAL:
        if role not in roles:
            roles[role] = _guess(sheet, role, roles, remarks)
    if roles["path"] is None:
        raise no_path_column(options, f"its columns are {', '.join(sheet.column_names)}")
    if options.mask_from == NONE or (options.mask_from is None and _mark_defects(sheet, roles, remarks)):
        roles["annotations"], roles["mask"] = _named(sheet, "mask") or roles["annotations"], None
    used = {role: heading for role, heading in roles.items() if heading}
    taken = {role: heading for role, heading in used.items() if role != "annotations"}
    remarks.sources |= {role: f"column {used[role]}" for role in taken if role not in ("path", "mask")}
    classes = _one_hot(sheet, used) if "label" not in used and "label" not in chosen else []
    if classes:
        remarks.sources["label"] = "the columns of 0 and 1"
    if "annotations" in used:
        used["annotations"] += "_column" * (used["annotations"] == "mask")

    def with_roles(rows: pa.Table) -> pa.Table:
        columns = {role: _text(rows, heading) for role, heading in taken.items()}
        if classes:
            columns["label"] = pa.array(classes).take(_ones(rows, classes).argmax(axis=0))
        for role in {"path", "mask", "label", "group", *columns}:
            if used.get(role) != role:
                rows = set_aside(rows, role, filled=role in sheet.filled)
        for role, values in columns.items():
            at = rows.schema.get_field_index(role)
            rows = with_column(rows, role, values) if at < 0 else rows.set_column(at, role, values)
        return rows

    return with_roles, used


def tidy(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", words.as_seen(heading).casefold())


def _named(sheet: Sheet, heading: str) -> str | None:
    alike = [name for name in sheet.column_names if _key(name) == _key(heading)]
    return heading if heading in alike else next(iter(alike), None)


def _chosen(sheet: Sheet, role: str, choice: str, options: DatasetOptions) -> str | None:
    """Levels of folders and groups of a pattern are no columns yet."""
    heading = None if choice == NONE else _named(sheet, choice)
    later = choice == NONE or (role in options.choices and (choice.isdecimal() or options.pattern))
    if heading is None and not later:
        raise InputError(f"--{role}-from: {unknown('column', choice, sheet.column_names)}")
    return heading


def _guess(sheet: Sheet, role: str, roles: dict[str, str | None], remarks: Remarks) -> str | None:
    if role in sheet.column_names and role not in (*roles.values(), "problem", "annotations"):
        return role
    free = {
        _key(field.name): field.name
        for field in reversed(sheet.schema)
        if field.name not in roles.values() and _is_plain(field.type) and field.name in sheet.filled
    }
    found = [free[key] for key in dict.fromkeys(_USUAL[role]) if key in free]
    if role == "split":
        found = [name for name in found if _holds_splits(sheet, name)]
    elif role == "problem" and not _trains_one_class(sheet, roles):
        found = []
    elif role == "label" and (rivals := [n for n in found[1:] if not _divide_alike(sheet, found[0], n)]):
        remarks.doubts[role] = [
            f"column {n} holds the classes: --label-from '{n}'" for n in (found[0], *rivals)
        ]
    return next(iter(found), None)


def _is_plain(kind: pa.DataType) -> bool:
    """Whether a Parquet column can hold names. Fractions are measurements."""
    return not (pa.types.is_nested(kind) or pa.types.is_floating(kind) or pa.types.is_binary(kind))


def _text(sheet: pa.Table, heading: str) -> pa.ChunkedArray:
    try:
        return tidy(sheet[heading].cast(pa.string()))
    except pa.ArrowException:
        raise InputError(f"column {heading} holds {sheet[heading].type}; expected text or numbers") from None


def _holds_splits(sheet: Sheet, heading: str) -> bool:
    values = (value for rows in sheet for value in _text(rows, heading).unique().to_pylist())
    return all(str(value).lower() in words.SPLITS for value in values)


def _pairs(sheet: Sheet, first: str, second: str, *, filled: bool = False) -> set[tuple[str | None, object]]:
    """The distinct pairs of two columns' values. With `filled`, the second says only whether it has one."""
    found: set[tuple[str | None, object]] = set()
    for rows in sheet:
        other = _text(rows, second)
        both = pa.table([_text(rows, first), other.is_valid() if filled else other], ["a", "b"])
        pairs = both.group_by(["a", "b"], use_threads=False).aggregate([])
        found.update(zip(pairs["a"].to_pylist(), pairs["b"].to_pylist(), strict=True))
    return found


def _divide_alike(sheet: Sheet, first: str, second: str) -> bool:
    """Whether two columns are the same classes, as a name and a number are."""
    pairs = _pairs(sheet, first, second)
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def _trains_one_class(sheet: Sheet, roles: dict[str, str | None]) -> bool:
    if not ((split := roles["split"]) and (label := roles["label"])):
        return False
    return sum(words.side_of(side or "") == "train" for side, _ in _pairs(sheet, split, label)) == 1


def _mark_defects(sheet: Sheet, roles: dict[str, str | None], remarks: Remarks) -> bool:
    """Masks that only the faulty classes have would give the class away if they were applied."""
    if not ((mask := roles["mask"]) and (label := roles["label"])):
        return False
    pairs = _pairs(sheet, label, mask, filled=True)
    masked = {name for name, has_mask in pairs if has_mask}
    bare = sorted({name for name, _ in pairs if name} - masked)
    if masked and any(map(words.is_sound, bare)):
        remarks.warnings.append(
            f"Only images with defects have masks, so those are not applied; --mask-from {mask} applies them."
        )
        return True
    if masked and bare:
        remarks.warnings.append(
            f"Masks are applied, but no image of {bare[0]!r} has one; "
            "if they mark defects, give --mask-from none."
        )
    return False


def _one_hot(sheet: Sheet, used: dict[str, str]) -> list[str]:
    """The classes of a sheet that has a column for each, with one 1 in each row."""
    bits = pa.array(["0", "1", "0.0", "1.0"])
    classes = [
        field.name
        for field in sheet.schema
        if field.name not in used.values()
        and (_is_plain(field.type) or pa.types.is_floating(field.type))
        and all(pc.all(pc.is_in(_text(rows, field.name), bits)).as_py() for rows in sheet)
    ]
    marked = len(classes) > 1 and all((_ones(rows, classes).sum(axis=0) == 1).all() for rows in sheet)
    return classes if marked else []


def _ones(rows: pa.Table, classes: list[str]) -> NDArray[np.bool_]:
    return np.array([pc.starts_with(_text(rows, name), "1").to_numpy() for name in classes])
