"""Labels, groups and splits from paths: the folders that hold the images, or a pattern."""

import re

import pyarrow as pa

from texpipe.datasets import names
from texpipe.datasets.columns import BATCH, SPLITS, STANDARD, with_column
from texpipe.errors import InputError

Folder = list[str]


def label_by_folders(table: pa.Table, shards: bool) -> pa.Table:
    """Read paths as `[split/]class/[group/]...`, keeping any label that an archive gave."""
    coded = _parents(table["id"])
    folders: list[Folder] = [path.split("/") if path else [] for path in coded.dictionary.to_pylist()]
    folders = _unwrapped([_without_shard(folder) for folder in folders] if shards else folders)
    depth = next((depth for depth in (0, 1) if _are_splits(folders, depth)), None)

    def column(level: int) -> pa.Array:
        found = [folder[level] if level < len(folder) else None for folder in folders]
        return pa.array(found, pa.string()).take(coded.indices)

    if depth is not None:
        table = with_column(table, "split", column(depth))
        folders = [folder[:depth] + folder[depth + 1 :] for folder in folders]
    if table["label"].null_count < len(table):
        return table
    return with_column(with_column(table, "label", column(0)), "group", column(1))


def label_by_pattern(table: pa.Table, pattern: str) -> pa.Table:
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
    for start in range(0, len(table), BATCH):
        ids = table["id"].slice(start, BATCH).to_pylist()
        matches = [match for match in map(expression.search, ids) if match]
        if len(matches) < len(ids):
            odd = next(path for path in ids if not expression.search(path))
            raise InputError(f"pattern {pattern} does not match {odd}; it must match every image's path")
        for name, chunks in columns.items():
            chunks.append(pa.array([match[name] or None for match in matches], pa.string()))
    for name, chunks in columns.items():
        table = with_column(table, name, pa.chunked_array(chunks))
    return table


def _parents(ids: pa.ChunkedArray) -> pa.DictionaryArray:
    """The folder of each id. Slices keep the temporary copies small."""
    parts = [
        pa.array([path.rpartition("/")[0] for path in ids.slice(start, BATCH).to_pylist()], pa.string())
        for start in range(0, len(ids), BATCH)
    ]
    return pa.chunked_array(parts).dictionary_encode().combine_chunks()


def _without_shard(folder: Folder) -> Folder:
    """An archive is no level of the layout, unless its name is a split's, as in `train-0001.tar`."""
    kept = []
    for part in folder:
        if not part.lower().endswith(names.ARCHIVES):
            kept.append(part)
        elif split := next((word for word in re.split(r"[\W_\d]+", part.lower()) if word in SPLITS), None):
            kept.append(split)
    return [part for i, part in enumerate(kept) if i == 0 or part not in SPLITS or part != kept[i - 1]]


def _unwrapped(folders: list[Folder]) -> list[Folder]:
    """Drop the folders that hold everything, as `photos/` does in most archives, but not a lone class."""
    deepest = max(map(len, folders))
    forks = (depth for depth in range(deepest) if len({f[depth] for f in folders if depth < len(f)}) > 1)
    start = next(forks, max(0, deepest - 1))
    return [folder[start:] for folder in folders]


def _are_splits(folders: list[Folder], depth: int) -> bool:
    """A class may be called `train`, but not beside one called `test`."""
    sides = {SPLITS.get(folder[depth].lower()) for folder in folders if depth < len(folder)}
    return len(sides - {None}) > 1 or (bool(sides) and None not in sides and depth == 0)
