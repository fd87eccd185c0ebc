"""Labels, groups and splits as the user gives them: by a pattern, or by naming a level or column."""

import re

import pyarrow as pa

from texpipe.datasets import levels
from texpipe.datasets.columns import BATCH, STANDARD, as_seen, set_aside, with_column
from texpipe.datasets.options import NONE, DatasetOptions
from texpipe.datasets.remarks import PARTS, Remarks
from texpipe.errors import InputError, unknown


def with_overrides(table: pa.Table, options: DatasetOptions, remarks: Remarks) -> pa.Table:
    """`remarks.sources` then holds the parts that are in use, each as a column of its name.

    A level that no image has gives an empty column, since other rows than these may have it.
    """
    columns = {name: f"column {name}" for name in table.column_names if name not in STANDARD}
    if options.pattern is not None:
        for name, values in _matches(table["id"], options.pattern).items():
            table, columns[name] = with_column(table, name, values), "the pattern"
            if name in ("label", "group", "split"):
                remarks.settle(name, "the pattern")
    for part, choice in options.choices.items():
        if choice == NONE:
            remarks.settle(part, None)
            table = table.drop_columns(
                [part] if part in ("label", "group") and part in table.column_names else []
            )
        elif remarks.sources.get(part, "").lower() in (f"column {choice.lower()}", f"level {choice}"):
            remarks.settle(part, remarks.sources[part])
        elif choice in columns:
            values = table[choice].cast(pa.string())
            table = with_column(table if choice == part else set_aside(table, part), part, values)
            remarks.settle(part, columns[choice])
        elif choice.isdecimal():
            table = with_column(set_aside(table, part), part, _level(table["id"], int(choice)))
            remarks.settle(part, f"level {choice}")
        else:
            problem = unknown("column", choice, columns) if columns else "the dataset has no columns"
            raise InputError(f"--{part}-from takes a level of folders from 1, a column or none; {problem}")
    for part in PARTS:
        source = remarks.sources.get(part, "level")
        if part in table.column_names and not source.startswith("level"):  # those are tidy already
            table = table.set_column(table.column_names.index(part), part, as_seen(table[part]))
    return table


def _level(ids: pa.ChunkedArray, level: int) -> pa.Array:
    folders = levels.Folders(ids)
    names = [step and step.name for step in levels.at_level(folders.steps(), level)]
    return pa.array(names, pa.string()).take(folders.places(ids))


def _matches(paths: pa.ChunkedArray, pattern: str) -> dict[str, pa.ChunkedArray]:
    """Each named group of a regular expression, searched for in the id, becomes a column."""
    example = r"as in '(?P<label>[A-Za-z]+)_\d+'"
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise InputError(f"pattern {pattern}: {error}; expected a regular expression, {example}") from None
    if not expression.groupindex:
        raise InputError(f"pattern {pattern} has no named group; name what it finds, {example}")
    if taken := sorted(set(expression.groupindex) & set(STANDARD) - {"label", "group"}):
        raise InputError(f"pattern {pattern}: the name {taken[0]!r} is texpipe's own; choose another")
    columns: dict[str, list[pa.Array]] = {name: [] for name in expression.groupindex}
    for start in range(0, len(paths), BATCH):
        ids = paths.slice(start, BATCH).to_pylist()
        matches = [match for match in map(expression.search, ids) if match]
        if len(matches) < len(ids):
            odd = next(path for path in ids if not expression.search(path))
            raise InputError(f"pattern {pattern} does not match {odd}; it must match every image's path")
        for name, chunks in columns.items():
            chunks.append(pa.array([match[name] or None for match in matches], pa.string()))
    return {name: pa.chunked_array(chunks) for name, chunks in columns.items()}
