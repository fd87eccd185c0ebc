"""Listing the members of many archives, a stretch at a time, wherever the caller has that done."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from texpipe.datasets import locators, names
from texpipe.datasets.columns import LISTED
from texpipe.datasets.remarks import Remarks
from texpipe.images.suffixes import IMAGES


class Job(NamedTuple):
    base: str
    archive: str
    stamp: str | None
    prefixed: bool  # whether ids start with the archive's path
    start: int | None = 0  # None for all of the archive at once


class Listed(NamedTuple):
    rows: pa.Table
    remarks: Remarks
    traits: set[str]
    rest: int | None


Spread = Callable[[list[Job]], Iterable[tuple[Job, Listed]]]  # does `list_stretch` for each, in any order


def here(jobs: list[Job]) -> Iterator[tuple[Job, Listed]]:
    return ((job, list_stretch(job)) for job in jobs)


def list_stretch(job: Job) -> Listed:
    from texpipe.datasets.archives import read_stretch, sample_of

    stretch, remarks, rows = read_stretch(f"{job.base}/{job.archive}", job.start), Remarks(), []
    for name, member in stretch.members.items():
        if name.lower().endswith(IMAGES + names.OUTEX_LISTS) and not names.is_stray_path(name):
            shown = names.printable(f"{job.archive}/{name}" if job.prefixed else name)
            stamp = job.stamp and f"{job.stamp}-{member.offset:x}"
            label = stretch.labels.get(sample_of(name)) if stretch.labels else None
            rows.append((shown, locators.locator(job.archive, member), stamp, label))
        else:
            remarks.skip(name)
    table = pa.table(list(zip(*rows, strict=True)), schema=LISTED) if rows else LISTED.empty_table()
    traits = {
        "links": stretch.linked,
        "labels": bool(stretch.labels),
        "unlabelled": table["label"].null_count > 0,
        "lone labels": bool(stretch.labels and stretch.labels.keys() - set(map(sample_of, stretch.members))),
    }
    return Listed(table, remarks, {trait for trait, holds in traits.items() if holds}, stretch.rest)


@dataclass
class _Progress:
    remarks: Remarks = field(default_factory=Remarks)
    traits: set[str] = field(default_factory=set)

    @property
    def tangled(self) -> bool:
        """Whether a member may depend on one in another stretch."""
        return bool(self.traits & {"links", "lone labels"}) or self.traits >= {"labels", "unlabelled"}


def members(jobs: list[Job], remarks: Remarks, spread: Spread) -> Iterator[pa.Table]:
    """The archives' images and lists. A later row of an id replaces an earlier one."""
    begun: dict[str, _Progress] = {}
    while jobs:
        results, jobs = spread(jobs), []
        for job, listed in results:
            yield listed.rows
            progress = begun.pop(job.archive, None) or _Progress()
            progress.remarks.add_skipped(listed.remarks)
            progress.traits |= listed.traits
            if (job.start or listed.rest) and progress.tangled:
                jobs.append(job._replace(start=None))
            elif listed.rest:
                begun[job.archive] = progress
                jobs.append(job._replace(start=listed.rest))
            else:
                remarks.add_skipped(progress.remarks)
