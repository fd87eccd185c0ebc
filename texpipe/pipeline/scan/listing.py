"""Listing a dataset. It comes before the store is opened, so that a wrong path creates none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from texpipe.datasets.columns import STANDARD
from texpipe.datasets.files import Files
from texpipe.datasets.manifest import Manifest, Runner, find_manifest
from texpipe.datasets.members import Job, Listed, list_stretch
from texpipe.datasets.options import DatasetOptions
from texpipe.pipeline.dispatch import Dispatcher

DRIVER_MEMBERS = 16_000  # of archives. So many are listed before a cluster could start


@dataclass(frozen=True)
class ListedDataset:
    options: DatasetOptions  # with absolute locations
    manifest: Manifest

    def tables(self) -> Iterator[pa.Table]:
        """The rows with the columns of a stored manifest, but for those that need the files read."""
        for rows in self.manifest.rows:
            table, attributes = rows.select(STANDARD), rows.drop_columns(list(STANDARD))
            if (annotations := self.manifest.annotations_of(rows)) is not None:
                table = table.append_column("annotations", annotations)
            if attributes.num_columns:  # nested, so that users may name their own columns as they like
                table = table.append_column("attributes", attributes.to_struct_array())
            yield table


def list_dataset(options: DatasetOptions, dispatcher: Dispatcher | None = None) -> ListedDataset:
    options = options.located()
    return ListedDataset(
        options, find_manifest(options, _OnCluster(dispatcher, options) if dispatcher else None)
    )


@dataclass
class _OnCluster(Runner):
    dispatcher: Dispatcher
    options: DatasetOptions
    _listed: int = 0
    _checked: bool = False

    def step[R](self, work: Callable[[], R]) -> R:
        return self.dispatcher.here(work)

    def spread(self, jobs: list[Job]) -> Iterator[tuple[Job, Listed]]:
        for done, job in enumerate(jobs):
            if self._listed >= DRIVER_MEMBERS:
                yield from self._on_workers(jobs[done:])
                return
            listed = self.dispatcher.here(list_stretch, job)
            self._listed += len(listed.rows)
            yield job, listed

    def _on_workers(self, jobs: list[Job]) -> Iterator[tuple[Job, Listed]]:
        dispatcher = self.dispatcher
        if not self._checked:
            self._checked = True
            dispatcher.checks.append(Files(self.options).check)
        return dispatcher.each("listing", lambda job: dispatcher.submit(list_stretch, job), jobs, len(jobs))
