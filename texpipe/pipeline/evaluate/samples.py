"""The rows that can be learned from and tested, and what is known of them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from texpipe.datasets.manifest import PublishedSplit
from texpipe.errors import InputError
from texpipe.evaluation import findings
from texpipe.evaluation.samples import Integers, Samples
from texpipe.evaluation.statistics import Floats
from texpipe.pipeline.extract.extractor import Extractor
from texpipe.pipeline.scan.joined import Chosen, JoinedScans
from texpipe.pipeline.targets import values_of
from texpipe.pipeline.twins.find import find_twins
from texpipe.store.segments import Rows
from texpipe.store.selection import first_places


@dataclass(frozen=True)
class Labelled:
    rows: Rows  # of the joined scans, for each sample
    samples: Samples
    findings: list[str]  # sentences on what may change a figure


def targets_of(joined: JoinedScans, target: str | None) -> tuple[Chosen, Floats | None]:
    """Which rows have a label or, in a regression, a value; and those values."""
    if target is None:
        known = np.asarray(joined.column("label").is_valid())
        if not known.any():
            ways = "a folder for each class, a manifest with a column named label, or a --pattern"
            raise InputError(f"the dataset has no labels; give it {ways}")
        return known, None
    values = np.concatenate([values_of(scan.snapshot, target) for scan in joined.scans])
    if len(np.unique(values[known := ~np.isnan(values)])) < 2:
        raise InputError(f"the column {target} needs at least two different numbers")
    return known, values


def twins_of(extractor: Extractor) -> tuple[Integers, Chosen]:
    """For each row of the joined scans, its set of twins, and whether its image is blank."""
    found = extractor.dispatcher.monitor.stage("find twins", lambda: find_twins(extractor))
    return found.sets, found.blank


def labelled(extractor: Extractor, usable: Chosen, known: Chosen, values: Floats | None = None) -> Labelled:
    """The rows that are `usable`, and whose target is `known`."""
    joined, rows = extractor.joined, np.flatnonzero(usable & known)
    if not known.all():
        what = "label" if values is None else "value"
        extractor.dispatcher.monitor.note(f"Images without a {what} are left out: {(~known).sum():,}.")
    if not len(rows):
        raise InputError(f"no labelled image could be described{extractor.failures_in_brief()}")
    twins, blank = twins_of(extractor)
    samples = samples_of(joined, rows, twins, values)
    if len(joined.scans) > 1:
        [given] = samples.lists
        if not np.intersect1d(samples.labels[given.train], samples.labels[given.test]).size:
            raise InputError("the training and the test dataset have no label in common")
    listed = joined.column("label").drop_null().unique().to_pylist() if values is None else []
    found = [
        *(warning for scan in joined.scans for warning in scan.reading.warnings if values is None),
        *findings.lost_classes(listed, samples.classes),
        *findings.conflicting_labels(
            comparable(samples, joined, rows), lambda row: joined.ids[rows[row]].as_py()
        ),
        *findings.blank_images(joined.column("id").take(rows[blank[rows]]).unique().to_pylist()),
        *findings.measurements(samples.classes),
    ]
    return Labelled(rows, samples, found)


def samples_of(joined: JoinedScans, rows: Rows, twins: Integers, values: Floats | None = None) -> Samples:
    """Some rows of the joined scans, for all of which `twins` and `values` are given."""
    names = joined.column("label") if values is None else pa.repeat("all", len(joined))
    labels, classes = _coded(names.take(rows))
    groups, group_names = _coded(joined.column("group").take(rows))
    lists = tuple(
        PublishedSplit(problem, np.flatnonzero(train[rows]), np.flatnonzero(test[rows]))
        for problem, train, test in joined.lists()
    )
    return Samples(
        labels,
        classes,
        groups if group_names else None,
        group_names,
        _sources(joined)[rows],
        twins[rows],
        lists,
        None if values is None else values[rows],
    )


def comparable(samples: Samples, joined: JoinedScans, rows: Rows) -> Samples:
    """With only those twins whose labels ought to agree: two masks may well pick two classes from a scene."""
    content, masked = joined.column("content").take(rows), joined.column("mask").is_valid().take(rows)
    if not pc.any(masked).as_py():
        return samples
    return replace(samples, twins=np.where(masked, -1 - first_places(content, content), samples.twins))


def _sources(joined: JoinedScans) -> Integers:
    content = pc.coalesce(joined.column("unmasked"), joined.column("content"))
    return first_places(content, content)


def _coded(values: pa.Array) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    names = values.drop_null().unique().sort()
    return first_places(values, names).astype(np.int32), tuple(names.to_pylist())
