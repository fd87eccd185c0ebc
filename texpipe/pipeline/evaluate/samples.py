"""What a protocol is told of the rows that take part in an evaluation."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.datasets.manifest import PublishedSplit
from texpipe.errors import InputError
from texpipe.evaluation.samples import Samples
from texpipe.pipeline.scan.joined import JoinedScans
from texpipe.store.segments import Rows
from texpipe.store.selection import first_places


def samples_of(joined: JoinedScans, rows: Rows) -> Samples:
    if joined.column("label").null_count == len(joined):
        ways = "a folder for each class, a manifest with a column named label, or a --pattern"
        raise InputError(f"the dataset has no labels; give it {ways}")
    if not len(rows):
        raise InputError("no labelled image could be described")
    labels, classes = _coded(joined.column("label").take(rows))
    groups, group_names = _coded(joined.column("group").take(rows))
    content = pc.coalesce(joined.column("unmasked"), joined.column("content")).take(rows)
    lists = tuple(
        PublishedSplit(problem, np.flatnonzero(train[rows]), np.flatnonzero(test[rows]))
        for problem, train, test in joined.lists()
    )
    if len(joined.scans) > 1 and not np.intersect1d(labels[lists[0].train], labels[lists[0].test]).size:
        raise InputError("the training and the test dataset have no label in common")
    sources = first_places(content, content)
    return Samples(labels, classes, groups if group_names else None, group_names, sources, lists)


def _coded(values: pa.Array) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    names = values.drop_null().unique().sort()
    return first_places(values, names).astype(np.int32), tuple(names.to_pylist())
